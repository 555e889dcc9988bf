/**
 * How to play. Nothing here may hint at the rule, or pair a real cue with a place: the examples
 * use a crab, and the cues are never laid out by animal and colour.
 */

import crab from "../../styles/art/crab.svg";
import { button, type Child, div, el, p, pressed, showCard } from "../dom";
import type { Participation, StudyInfo } from "../messages";
import { cueOf, drawCue, Island, type Point } from "../plugin/scene";
import { money, say } from "../words";
import { briefPlan } from "./sessions";

const CRAB = { silhouette: crab, ink: "#b07cd8" };
const EXAMPLE = { arena_radius: 1, hit_radius: 0.4 };

export async function showInstructions(screen: HTMLElement, study: StudyInfo): Promise<void> {
  const next = button(say("instructions.next"));
  const announced = say("check.announced", { tries: study.check_attempts });
  showCard(
    screen,
    "wide",
    el("h1", {}, say("instructions.heading")),
    briefPlan(study),
    instructions(study),
    study.check.length > 0 &&
      el("p", { class: "aside lead" }, `${announced} ${say("check.failing")}`),
    div("buttons forward", next),
  );
  await pressed(next);
}

/** Before the first trial of each visit, so that no cue appears before its participant is ready. */
export async function askReady(
  screen: HTMLElement,
  study: StudyInfo,
  run: Participation,
  turns: number,
): Promise<void> {
  const resuming = turns < study.trial_count || run.session > 1;
  const start = button(say(resuming ? "ready.resume" : "ready.start"));
  const opening = run.trials[0].target ? "ready.text" : "ready.text_test_first";
  // A load belongs to a condition, which is not assigned until the check has been passed.
  const load = run.distract_s > 0 && div("instructions", steps(fillerStep(study, run.distract_s)));
  showCard(
    screen,
    resuming ? "wide" : load ? "" : "notice",
    !resuming && parade(study),
    el("h1", {}, say(resuming ? "ready.back_heading" : "ready.heading")),
    el("p", { class: "lead" }, say(resuming ? "ready.back" : opening, { turns })),
    resuming ? instructions(study, run.distract_s) : load,
    div("buttons forward", start),
  );
  await pressed(start);
}

/** Before a later session, which begins only when the button is pressed. */
export async function askToBegin(
  screen: HTMLElement,
  study: StudyInfo,
  { session: part, distract_s }: Participation,
): Promise<void> {
  const start = button(say("sessions.start", { part }));
  const length = { turns: study.trial_count, minutes: study.sessions[part - 1].minutes };
  showCard(
    screen,
    "wide",
    el("h1", {}, say("sessions.back_heading", { part })),
    el("p", { class: "lead" }, say("sessions.back", length)),
    instructions(study, distract_s),
    div("buttons forward", start),
  );
  await pressed(start);
}

/** `loadSeconds` is the filler after each feedback, once the participant is known to have one. */
export function instructions(study: StudyInfo, loadSeconds = 0): HTMLElement {
  const example = drawCue({ ...CRAB, label: say("instructions.example") });
  const amount = money(study.max_bonus_cents, study.currency);
  const terms = study.tests === "none" ? "instructions.bonus_no_tests" : "instructions.bonus";
  const bonus = say(terms, { amount, turns: study.trial_count });
  return div(
    "instructions",
    steps(
      step(
        div("picture", div("signpost", example)),
        say("instructions.cue_heading"),
        say("instructions.cue"),
      ),
      step(
        div("picture hit", island({ x: -0.02, y: 0.22 }, { x: 0.24, y: 0.42 })),
        say("instructions.dig_heading"),
        say("instructions.dig"),
      ),
      study.tests !== "none" &&
        step(
          div("picture night", island({ x: -0.45, y: -0.18 })),
          say("instructions.test_heading"),
          say(study.tests === "seen" ? "instructions.test_all_seen" : "instructions.test"),
        ),
      study.pause_s + loadSeconds > 0 && fillerStep(study, loadSeconds),
    ),
    el(
      "p",
      { class: "aside" },
      study.max_bonus_cents > 0 && el("strong", {}, `${bonus} `),
      say("instructions.fair_play"),
    ),
  );
}

/** Each animal once and each colour once, for decoration. */
export function parade(study: StudyInfo): HTMLElement {
  const colours = Object.keys(study.colours);
  const cues = Object.keys(study.animals).map((animal, i) => cueOf(study, colours[i], animal));
  return div("parade", ...cues.map(drawCue));
}

function fillerStep({ pause_s }: StudyInfo, loadSeconds: number): HTMLElement {
  const sentences = [
    loadSeconds > 0 && say("instructions.filler_load", { seconds: loadSeconds }),
    pause_s > 0 && say("instructions.filler_pause", { seconds: pause_s }),
    say("instructions.filler"),
  ];
  const text = sentences.filter(Boolean).join(" ");
  return step(div("picture", div("sum", "3 + 4")), say("instructions.filler_heading"), text);
}

function steps(...children: Child[]): HTMLElement {
  return el("ol", { class: "steps" }, ...children);
}

function step(picture: Child, heading: string, text: string): HTMLElement {
  return el("li", {}, picture, div("", el("h2", {}, heading), p(text)));
}

function island(hole: Point, treasure?: Point): HTMLElement {
  const example = new Island(EXAMPLE);
  example.mark("hole", hole);
  if (treasure) example.mark("treasure", treasure);
  return example.arena;
}
