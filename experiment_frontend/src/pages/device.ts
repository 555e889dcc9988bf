/** The device check. It comes before consent, and again before the instructions and the trials. */

import { button, div, el, p, pressed, showCard } from "../dom";
import type { DeviceReport, StudyInfo } from "../messages";
import { say } from "../words";
import { contactLine } from "./notices";

/** Browsers that have container units (2022 and later) have everything else that the task uses. */
export function browserIsRecent(): boolean {
  return CSS.supports("width", "1cqmin");
}

/**
 * True as soon as the window is big enough, or false if the visitor gives up. Somebody who has
 * consented is not offered that: they can carry on elsewhere, or withdraw.
 */
export async function checkWindow(
  screen: HTMLElement,
  study: StudyInfo,
  { consented }: { consented: boolean },
): Promise<boolean> {
  const fits = () => innerWidth >= study.min_width && innerHeight >= study.min_height;
  if (fits()) return true;

  const size = el("p", { class: "aside" });
  const giveUp = button(say("device.give_up"), "quiet");
  showCard(
    screen,
    "notice",
    el("h1", {}, say("device.small_heading")),
    p(say("device.small")),
    p(say("device.phone")),
    size,
    consented ? p(say("device.kept")) : div("buttons", giveUp),
    contactLine(),
  );
  return new Promise((resolve) => {
    const measure = () => {
      const needed = `${study.min_width} × ${study.min_height}`;
      size.textContent = say("device.size", { size: `${innerWidth} × ${innerHeight}`, needed });
      if (fits()) resolve(true);
    };
    measure();
    addEventListener("resize", measure);
    pressed(giveUp).then(() => resolve(false));
  });
}

export function deviceReport(): DeviceReport {
  return {
    user_agent: navigator.userAgent.slice(0, 500),
    width: innerWidth,
    height: innerHeight,
    pixel_ratio: devicePixelRatio,
    touch: navigator.maxTouchPoints > 0,
    automated: Boolean(navigator.webdriver),
  };
}
