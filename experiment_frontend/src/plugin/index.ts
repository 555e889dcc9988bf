import { type JsPsych, type JsPsychPlugin, ParameterType, type TrialType } from "jspsych";
import type { TrialAnswer } from "../messages";
import { type Dig, listenForDig, watchFocus, watchInterruptions } from "./input";
import { isHit, type Point, Scene } from "./scene";

const info = {
  name: "treasure-hunt",
  version: "1.0.0",
  parameters: {
    /** The cue in words, such as "blue cat". Only screen readers are given it. */
    label: { type: ParameterType.STRING, default: undefined },
    /** The address of the animal's silhouette. Only its outline is used. */
    silhouette: { type: ParameterType.STRING, default: undefined },
    /** The cue's colour, as #rrggbb. */
    ink: { type: ParameterType.STRING, default: undefined },
    /** The location `{x, y}` that feedback shows, in arena units. Null on a test trial. */
    target: { type: ParameterType.OBJECT, default: null },
    /** The arena's radius, in arena units: the distance between neighbouring locations. */
    arena_radius: { type: ParameterType.FLOAT, default: 3.5 },
    /** A response this near the location is correct, in arena units. */
    hit_radius: { type: ParameterType.FLOAT, default: 2 / 3 },
    /** How long the empty arena is shown before the cue, in milliseconds. */
    gap_ms: { type: ParameterType.INT, default: 400 },
    /** Presses this soon after the cue cannot be answers to it and are ignored, in milliseconds. */
    min_rt_ms: { type: ParameterType.INT, default: 150 },
    /**
     * How long the location is shown, in milliseconds. A test trial shows only the participant's
     * own response, for a quarter as long.
     */
    feedback_ms: { type: ParameterType.INT, default: 1500 },
    /** Whether the cue may have been seen before this trial began, as it is before a reload. */
    resumed: { type: ParameterType.BOOL, default: false },
    /** Called with the data at the response, before any feedback is drawn: save it here. */
    on_response: { type: ParameterType.FUNCTION, default: () => {} },
  },
  data: {
    /** The response in arena units, to four decimals. The origin is the centre. */
    x: { type: ParameterType.FLOAT },
    /** As x, pointing up. */
    y: { type: ParameterType.FLOAT },
    /**
     * Milliseconds from the start of the animation frame that first paints the cue, to the time
     * stamp of the `pointerdown` or `keydown` event. It includes moving the pointer.
     */
    rt_ms: { type: ParameterType.FLOAT },
    /** What responded: mouse, touch, pen or keyboard. */
    pointer: { type: ParameterType.STRING },
    /** Whether the window was out of focus at any time from the trial's start to the response. */
    focus_lost: { type: ParameterType.BOOL },
    /**
     * Whether `rt_ms` may not be the time taken to answer: the trial was resumed, the window lost
     * focus, a dialog was open, or a button outside the trial was pressed.
     */
    interrupted: { type: ParameterType.BOOL },
    /** The window's width at the response, in CSS pixels. */
    viewport_width: { type: ParameterType.INT },
    /** The window's height at the response, in CSS pixels. */
    viewport_height: { type: ParameterType.INT },
    /** Device pixels for each CSS pixel at the response. Zooming changes it. */
    pixel_ratio: { type: ParameterType.FLOAT },
  },
} as const;

type Info = typeof info;
type Trial = TrialType<Info>;
export type TrialData = Omit<TrialAnswer, "trial" | `filler_${string}`>;
type Marks = Pick<TrialData, "focus_lost" | "interrupted">;

/** One trial: a coloured animal, a click in a round arena, and on study trials the location. */
export class TreasureHuntPlugin implements JsPsychPlugin<Info> {
  static info = info;

  constructor(private jsPsych: JsPsych) {}

  trial(display: HTMLElement, trial: Trial, onLoad?: () => void): Promise<TrialData> {
    return this.play(display, trial, onLoad, (scene, onset) =>
      listenForDig(scene, onset + (trial.min_rt_ms as number)),
    );
  }

  /** Digs at random, unless `options.data` gives `x`, `y` or `rt_ms`. */
  async simulate(
    trial: Trial,
    mode: "data-only" | "visual",
    options: { data?: Partial<TrialData> },
    onLoad?: () => void,
  ): Promise<TrialData> {
    const radius = (trial.arena_radius as number) * Math.sqrt(Math.random());
    const angle = 2 * Math.PI * Math.random();
    const { x, y, rt_ms } = {
      x: radius * Math.cos(angle),
      y: radius * Math.sin(angle),
      rt_ms: this.jsPsych.randomization.sampleExGaussian(900, 150, 1 / 400, true),
      ...options.data,
    };
    const dig = (onset: number): Dig => ({ x, y, pointer: "mouse", time: onset + rt_ms });
    if (mode === "visual") {
      return this.play(this.jsPsych.getDisplayElement(), trial, onLoad, async (_, onset) => {
        await this.wait(rt_ms);
        return dig(onset);
      });
    }
    onLoad?.();
    return record(trial, dig(0), 0, { focus_lost: false, interrupted: false });
  }

  private async play(
    display: HTMLElement,
    trial: Trial,
    onLoad: (() => void) | undefined,
    respond: (scene: Scene, onset: number) => Promise<Dig>,
  ): Promise<TrialData> {
    const target = trial.target as Point | null;
    const scene = new Scene(
      { label: trial.label, silhouette: trial.silhouette, ink: trial.ink } as Scene["cue"],
      trial as Scene["geometry"],
      target ? "study" : "test",
    );
    display.replaceChildren(scene.element);
    scene.arena.focus({ preventScroll: true });
    onLoad?.();
    const [focusWasLost, wasInterrupted] = [watchFocus(), watchInterruptions()];

    await this.wait(trial.gap_ms as number);
    const onset = await new Promise<number>(requestAnimationFrame);
    scene.showCue();
    this.wait(trial.min_rt_ms as number).then(() => scene.acceptAnswers());
    const dig = await respond(scene, onset);
    const interrupted = (trial.resumed as boolean) || wasInterrupted();
    const data = record(trial, dig, onset, { focus_lost: focusWasLost(), interrupted });

    scene.showResponse(data);
    if (target) scene.showLocation(target, isHit(data, target, scene.geometry));
    await this.wait((trial.feedback_ms as number) / (target ? 1 : 4));
    return data;
  }

  private wait(ms: number): Promise<void> {
    return new Promise((resolve) => this.jsPsych.pluginAPI.setTimeout(resolve, ms));
  }
}

function record(trial: Trial, dig: Dig, onset: number, marks: Marks): TrialData {
  const data = {
    // Cut towards the centre: rounding could carry a response at the rim out of the arena.
    x: Math.trunc(dig.x * 1e4) / 1e4,
    y: Math.trunc(dig.y * 1e4) / 1e4,
    rt_ms: Math.round((dig.time - onset) * 10) / 10,
    pointer: dig.pointer,
    ...marks,
    viewport_width: innerWidth,
    viewport_height: innerHeight,
    pixel_ratio: devicePixelRatio,
  };
  trial.on_response?.(data);
  return data;
}
