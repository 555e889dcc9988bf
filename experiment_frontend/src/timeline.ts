/** The jsPsych timeline: the trials that the server sent, with its fillers and breaks. */

import HtmlButtonResponsePlugin from "@jspsych/plugin-html-button-response";
import { initJsPsych } from "jspsych";
import { button, div, el, p } from "./dom";
import type { Participation, ShownTrial, StudyInfo } from "./messages";
import type { Progress } from "./pages/frame";
import { TreasureHuntPlugin, type TrialData } from "./plugin";
import { FillerPlugin, type FillerProgress, fillerData, timeLeft } from "./plugin/filler";
import { cueOf, isHit } from "./plugin/scene";
import type { Saving } from "./saving";
import type { Journal } from "./saving/journal";
import { say } from "./words";

export interface Game {
  study: StudyInfo;
  run: Participation;
  saving: Saving;
  /** Whether the trials had reached a browser before, which may have shown the next cue. */
  resumed: boolean;
  showProgress(progress: Progress | null): void;
}

const NO_FILLER = { filler_ms: null, filler_answered: null, filler_correct: null };

/** The trials that neither the server nor this browser has an answer to. */
export function unanswered(run: Participation, journal: Journal): ShownTrial[] {
  return run.trials.filter(({ trial }) => trial >= run.next_trial && !journal.get(trial));
}

/** Whether an earlier page load began the filler before this trial, and its time is not yet up. */
export function fillerIsRunning({ trial, pause_s }: ShownTrial, journal: Journal): boolean {
  const progress = journal.fillerBefore(trial);
  return progress !== null && timeLeft(progress, 1000 * pause_s) > 0;
}

export async function playTrials(screen: HTMLElement, game: Game): Promise<void> {
  const { journal } = game.saving;
  const timeline = unanswered(game.run, journal).flatMap((shown, index) => [
    ...(shown.pause_s > 0 && !journal.fillerBefore(shown.trial)?.ended
      ? [filler(screen, shown, game)]
      : []),
    ...(shown.break_before && index > 0 ? [takeBreak(shown, game)] : []),
    { ...hunt(shown, game), resumed: game.resumed && index === 0 },
  ]);
  const display = div("game");
  screen.replaceChildren(display);
  await initJsPsych({ display_element: display, use_webaudio: false }).run(timeline);
  game.showProgress(null);
}

function hunt(shown: ShownTrial, game: Game) {
  const { study, saving } = game;
  return {
    type: TreasureHuntPlugin,
    ...cueOf(study, shown.colour, shown.animal),
    target: shown.target && { x: shown.target[0], y: shown.target[1] },
    arena_radius: study.arena_radius,
    hit_radius: study.hit_radius,
    gap_ms: study.gap_ms,
    feedback_ms: study.feedback_ms,
    on_start: () => game.showProgress(progressAt(shown, shown.trial - 1, game)),
    on_response: (data: TrialData) => {
      const before = saving.journal.fillerBefore(shown.trial);
      saving.save({ trial: shown.trial, ...data, ...(before ? fillerData(before) : NO_FILLER) });
      game.showProgress(progressAt(shown, shown.trial, game));
    },
  };
}

/** Its result is sent with the answer to `next`. */
function filler(screen: HTMLElement, next: ShownTrial, game: Game) {
  const { journal } = game.saving;
  return {
    type: FillerPlugin,
    duration_ms: 1000 * next.pause_s,
    so_far: journal.fillerBefore(next.trial),
    css_classes: ["centred"],
    on_start: () => game.showProgress({ ...progressAt(next, next.trial - 1, game), night: false }),
    // Its clock runs on after a withdrawal, or when another tab has taken over.
    on_progress: (progress: FillerProgress) =>
      screen.isConnected && journal.keepFiller(next.trial, progress),
  };
}

function takeBreak(next: ShownTrial, game: Game) {
  const { trials } = game.run;
  const [round, rounds] = [next.round - 1, trials[trials.length - 1].round];
  const stimulus = () =>
    div(
      "",
      div("emblem"),
      el("h1", {}, say("breaks.heading")),
      p(say("breaks.text", { round, rounds })),
      el("p", { class: "tally" }, say("breaks.found", { found: treasuresFound(game) })),
      game.study.tests !== "none" && el("p", { class: "aside" }, say("breaks.secret")),
    ).outerHTML;
  return {
    type: HtmlButtonResponsePlugin,
    stimulus,
    choices: [say("breaks.resume")],
    button_html: (label: string) => button(label).outerHTML,
    css_classes: ["card", "notice"],
    on_load: () => document.querySelector<HTMLElement>(".game button")?.focus(),
  };
}

function progressAt(shown: ShownTrial, answered: number, game: Game): Progress {
  const { trials } = game.run;
  return {
    share: (answered - trials[0].trial + 1) / trials.length,
    round: shown.round,
    rounds: trials[trials.length - 1].round,
    found: treasuresFound(game),
    night: !shown.target,
  };
}

/** On study trials: those that the server knows of, and those answered here since. */
function treasuresFound({ run, saving, study }: Game): number {
  return run.trials.filter(({ trial, target }) => {
    if (run.found.includes(trial)) return true;
    const answer = saving.journal.get(trial);
    return answer && target && isHit(answer, { x: target[0], y: target[1] }, study);
  }).length;
}
