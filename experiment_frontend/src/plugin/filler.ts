import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";
import { div, el, p } from "../dom";
import { say } from "../words";
import { dialogIsOpen } from "./input";

const info = {
  name: "filler-sums",
  version: "1.0.0",
  parameters: {
    /** How long the filler lasts, in milliseconds, whatever the participant does. */
    duration_ms: { type: ParameterType.INT, default: undefined },
    /** What `on_progress` was last given, to carry on after a reload. Null starts afresh. */
    so_far: { type: ParameterType.OBJECT, default: null },
    /** Called with a `FillerProgress` at the start, at each answer and at the end: keep it. */
    on_progress: { type: ParameterType.FUNCTION, default: () => {} },
  },
  data: {
    /** Milliseconds from the filler's start to its end, with any time away from the page. */
    filler_ms: { type: ParameterType.FLOAT },
    /** How many sums were answered. */
    filler_answered: { type: ParameterType.INT },
    /** How many of those were right. */
    filler_correct: { type: ParameterType.INT },
  },
} as const;

type Info = typeof info;
type Trial = TrialType<Info>;
export type FillerData = Record<keyof Info["data"], number>;

export interface FillerProgress {
  /** On the clock of `Date.now()`, which runs on through a reload. */
  started: number;
  ended: number | null;
  answered: number;
  correct: number;
}

interface Sum {
  text: string;
  answer: number;
  options: number[];
}

const VERDICT_MS = 250;
/** The filler ends with an empty card, so that a late press is not taken for the next answer. */
const BLANK_MS = 400;
const KEYS: Record<string, number> = { ArrowLeft: 0, ArrowDown: 1, ArrowUp: 1, ArrowRight: 2 };
const KEY_SIGNS = ["←", "↓", "→"];

/** Small sums, one after another, until the time is up. They use nothing that a cue is made of. */
export class FillerPlugin implements JsPsychPlugin<Info> {
  static info = info;

  constructor(private jsPsych: JsPsych) {}

  async trial(display: HTMLElement, trial: Trial, onLoad?: () => void): Promise<FillerData> {
    const fresh = { started: Date.now(), ended: null, answered: 0, correct: 0 };
    const progress: FillerProgress = { ...fresh, ...trial.so_far };
    const duration = trial.duration_ms as number;
    const left = timeLeft(progress, duration);
    const card = new SumCard(newSum());
    card.element.style.setProperty("--left", `${(100 * left) / duration}%`);
    card.element.style.setProperty("--time", `${left}ms`);
    display.replaceChildren(card.element);
    onLoad?.();
    trial.on_progress?.(progress);

    const listening = new AbortController();
    card.listen(listening.signal, (right) => {
      progress.answered += 1;
      progress.correct += Number(right);
      trial.on_progress?.(progress);
      this.wait(VERDICT_MS).then(() => listening.signal.aborted || card.show(newSum()));
    });
    this.wait(Math.max(0, left - BLANK_MS)).then(() => {
      listening.abort();
      card.element.dataset.state = "blank";
    });
    await this.wait(left);
    progress.ended = Date.now();
    trial.on_progress?.(progress);
    return fillerData(progress);
  }

  /** Answers a sum rightly every two seconds, unless `options.data` says otherwise. */
  async simulate(
    trial: Trial,
    mode: "data-only" | "visual",
    options: { data?: Partial<FillerData> },
    onLoad?: () => void,
  ): Promise<FillerData> {
    if (mode === "visual") await this.trial(this.jsPsych.getDisplayElement(), trial, onLoad);
    else onLoad?.();
    const filler_ms = trial.duration_ms as number;
    const sums = Math.floor(filler_ms / 2000);
    return { filler_ms, filler_answered: sums, filler_correct: sums, ...options.data };
  }

  private wait(ms: number): Promise<void> {
    return new Promise((resolve) => this.jsPsych.pluginAPI.setTimeout(resolve, ms));
  }
}

/** In milliseconds. It is never more than the whole, even if the computer's clock is put back. */
export function timeLeft({ started, ended }: FillerProgress, duration: number): number {
  return ended ? 0 : Math.max(0, Math.min(duration, started + duration - Date.now()));
}

export function fillerData({ started, ended, answered, correct }: FillerProgress): FillerData {
  const filler_ms = Math.max(0, (ended ?? Date.now()) - started);
  return { filler_ms, filler_answered: answered, filler_correct: correct };
}

/** The answer is equally likely in each of the three places, so no fixed press beats a third. */
function newSum(): Sum {
  const below = (limit: number) => Math.floor(limit * Math.random());
  const [first, second] = [2 + below(8), 2 + below(8)];
  const lowest = first + second - below(3);
  const options = [lowest, lowest + 1, lowest + 2];
  return { text: `${first} + ${second}`, answer: first + second, options };
}

/** A sum and its three options. `data-state` is asking, right, wrong or blank. */
class SumCard {
  readonly element: HTMLElement;
  private question = el("p", { class: "sum", "aria-live": "polite" });
  private choices = KEY_SIGNS.map(() => el("button", { type: "button", class: "choice" }));

  constructor(private sum: Sum) {
    const signs = KEY_SIGNS.map((sign) => el("kbd", { "aria-hidden": "true" }, sign));
    const options = div("choices", ...this.choices, ...signs);
    this.element = div("card filler", p(say("filler.prompt")), this.question, options, div("time"));
    this.show(sum);
  }

  show(sum: Sum): void {
    this.sum = sum;
    this.element.dataset.state = "asking";
    this.question.textContent = sum.text;
    for (const [place, choice] of this.choices.entries()) {
      choice.textContent = String(sum.options[place]);
    }
  }

  listen(signal: AbortSignal, onAnswer: (right: boolean) => void): void {
    const choose = (place: number) => {
      if (this.element.dataset.state !== "asking") return;
      const right = this.sum.options[place] === this.sum.answer;
      this.element.dataset.state = right ? "right" : "wrong";
      this.question.textContent = right ? "✓" : "✗";
      onAnswer(right);
    };
    for (const [place, choice] of this.choices.entries()) {
      choice.addEventListener("click", () => choose(place), { signal });
    }
    const onKey = (event: KeyboardEvent) => {
      if (!(event.key in KEYS) || !this.element.isConnected || dialogIsOpen()) return;
      event.preventDefault();
      if (!event.repeat) choose(KEYS[event.key]);
    };
    addEventListener("keydown", onKey, { signal });
  }
}
