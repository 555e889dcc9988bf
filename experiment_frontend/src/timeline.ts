/** The jsPsych timeline: the trials that the server sent, with breaks where it asks for them. */

import HtmlButtonResponsePlugin from "@jspsych/plugin-html-button-response";
import { initJsPsych } from "jspsych";
import { button, div, el, p } from "./dom";
import type { Participation, ShownTrial, StudyInfo } from "./messages";
import type { Progress } from "./pages/frame";
import { TreasureHuntPlugin, type TrialData } from "./plugin";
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

/** The trials that neither the server nor this browser has an answer to. */
export function unanswered(run: Participation, journal: Journal): ShownTrial[] {
  return run.trials.filter(({ trial }) => trial >= run.next_trial && !journal.get(trial));
}

export async function playTrials(screen: HTMLElement, game: Game): Promise<void> {
  const timeline = unanswered(game.run, game.saving.journal).flatMap((shown, index) => [
    ...(shown.break_before && index > 0 ? [takeBreak(shown, game)] : []),
    { ...hunt(shown, game), resumed: game.resumed && index === 0 },
  ]);
  const display = div("game");
  screen.replaceChildren(display);
  await initJsPsych({ display_element: display, use_webaudio: false }).run(timeline);
  game.showProgress(null);
}

function hunt(shown: ShownTrial, game: Game) {
  const { study, run } = game;
  const showProgress = (answered: number) =>
    game.showProgress({
      share: answered / run.trials.length,
      round: shown.round,
      rounds: run.trials[run.trials.length - 1].round,
      found: treasuresFound(game),
      night: !shown.target,
    });
  return {
    type: TreasureHuntPlugin,
    ...cueOf(study, shown.colour, shown.animal),
    target: shown.target && { x: shown.target[0], y: shown.target[1] },
    arena_radius: study.arena_radius,
    hit_radius: study.hit_radius,
    gap_ms: study.gap_ms,
    feedback_ms: study.feedback_ms,
    on_start: () => showProgress(shown.trial - 1),
    on_response: (data: TrialData) => {
      game.saving.save({
        trial: shown.trial,
        ...data,
        filler_ms: null,
        filler_answered: null,
        filler_correct: null,
      });
      showProgress(shown.trial);
    },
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
      el("p", { class: "aside" }, say("breaks.secret")),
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

/** On study trials: those that the server knows of, and those answered here since. */
function treasuresFound({ run, saving, study }: Game): number {
  return run.trials.filter(({ trial, target }) => {
    if (run.found.includes(trial)) return true;
    const answer = saving.journal.get(trial);
    return answer && target && isHit(answer, { x: target[0], y: target[1] }, study);
  }).length;
}
