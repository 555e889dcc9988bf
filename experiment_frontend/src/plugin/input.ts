/** Deciding which press is the participant's answer. */

import type { TrialAnswer } from "../messages";
import type { Point, Scene } from "./scene";

export interface Dig extends Point {
  pointer: TrialAnswer["pointer"];
  /** On the clock of `performance.now()`. */
  time: number;
}

const REPEAT_MS = 500;
const REPEAT_PIXELS = { mouse: 6, touch: 20 };
const KEY_STEP = 0.15; // arena units; no whole number of steps is the spacing of the locations
const ARROWS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: 1 },
  ArrowDown: { x: 0, y: -1 },
};

// A double click or a spell in another window can span two trials, so the page keeps track.
let previousPress: PointerEvent | undefined;
let blurred = false;
let blurs = 0;
let distractions = 0;

addEventListener("pointerdown", (event) => {
  previousPress = event; // this runs after the arena's listener, as the event bubbles
  blurred = false;
});
addEventListener("focus", () => {
  blurred = false;
});
addEventListener("blur", noteAbsence);
document.addEventListener("visibilitychange", () => document.hidden && noteAbsence());
// No trial has a button of its own, so one that is pressed opens a dialog or downloads a file.
addEventListener(
  "click",
  ({ target }) => target instanceof Element && target.closest("button") && distractions++,
  true,
);
addEventListener("beforeunload", () => distractions++); // they may be asked, and choose to stay

function noteAbsence(): void {
  blurred = true;
  blurs += 1;
}

/** Returns a function that says whether the window has been out of focus since this call. */
export function watchFocus(): () => boolean {
  const [blurredAtStart, blursAtStart] = [blurred, blurs];
  return () => blurredAtStart || blurs > blursAtStart;
}

/** Returns a function that says whether anything has come between the trial and its player. */
export function watchInterruptions(): () => boolean {
  const [focusWasLost, coveredAtStart, atStart] = [watchFocus(), dialogIsOpen(), distractions];
  return () => focusWasLost() || coveredAtStart || distractions > atStart;
}

export function dialogIsOpen(): boolean {
  return document.querySelector("dialog[open]") !== null;
}

/**
 * The first deliberate press in the arena from `earliest` on. Not deliberate: the rest of a double
 * click or of impatient clicking, another button or finger, and a held key.
 */
export function listenForDig(scene: Scene, earliest: number): Promise<Dig> {
  const listening = new AbortController();
  const options = { signal: listening.signal };
  let keyAim: Point | undefined;

  return new Promise((resolve) => {
    const dig = (point: Point, pointer: Dig["pointer"], time: number) => {
      if (time < earliest) return;
      listening.abort();
      resolve({ ...point, pointer, time });
    };

    const onPress = (event: PointerEvent) => {
      if (event.button !== 0 || !event.isPrimary || isRepeat(event)) return;
      const point = scene.pointAt(event);
      if (scene.contains(point)) dig(point, pointerKind(event), event.timeStamp);
      else scene.remindOfArena();
    };

    const onMove = (event: PointerEvent) => {
      const point = scene.pointAt(event);
      keyAim = undefined;
      scene.aim(scene.contains(point) ? point : undefined);
    };

    const onKey = (event: KeyboardEvent) => {
      // Keys work wherever the focus has strayed, unless a dialog or another page covers the trial.
      if (!scene.element.isConnected || dialogIsOpen()) return;
      const arrow = ARROWS[event.key];
      const onButton = event.target instanceof HTMLButtonElement;
      if (arrow) {
        scene.arena.focus({ preventScroll: true });
        const from = keyAim ?? { x: 0, y: 0 };
        const to = { x: from.x + arrow.x * KEY_STEP, y: from.y + arrow.y * KEY_STEP };
        keyAim = scene.contains(to) ? to : from;
        scene.aim(keyAim);
        event.preventDefault();
      } else if (["Enter", " "].includes(event.key) && keyAim && !event.repeat && !onButton) {
        dig(keyAim, "keyboard", event.timeStamp);
        event.preventDefault();
      }
    };

    scene.element.addEventListener("pointerdown", onPress, options);
    scene.element.addEventListener("pointermove", onMove, options);
    addEventListener("keydown", onKey, options);
  });
}

function isRepeat(event: PointerEvent): boolean {
  if (!previousPress || event.timeStamp - previousPress.timeStamp > REPEAT_MS) return false;
  const [dx, dy] = [event.clientX - previousPress.clientX, event.clientY - previousPress.clientY];
  return Math.hypot(dx, dy) <= REPEAT_PIXELS[event.pointerType === "touch" ? "touch" : "mouse"];
}

function pointerKind({ pointerType }: PointerEvent): Dig["pointer"] {
  return pointerType === "touch" || pointerType === "pen" ? pointerType : "mouse";
}
