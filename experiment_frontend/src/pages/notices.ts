/** Pages that only tell the participant something: waits and refusals. */

import { backoffMs, pause, Refusal, Unavailable } from "../api";
import { button, type Child, div, el, p, pressed, showCard } from "../dom";
import { say } from "../words";

export function showWaiting(screen: HTMLElement, heading: string, ...children: Child[]): void {
  showCard(screen, "notice waiting", div("spinner"), el("h1", {}, heading), ...children);
}

/** Send a request until the server either answers or refuses it. */
export async function retry<T>(screen: HTMLElement, request: () => Promise<T>): Promise<T> {
  showWaiting(screen, say("waiting.heading"));
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (failures === 2) {
        const [heading, advice] =
          error instanceof Unavailable
            ? ["waiting.unavailable_heading", "waiting.unavailable"]
            : ["waiting.offline_heading", "waiting.offline"];
        showWaiting(screen, say(heading), p(say(advice)), contactLine());
      }
      await pause(backoffMs(failures));
    }
  }
}

/** A dead end that only loading the page again can leave. */
export function showStop(screen: HTMLElement, heading: string, text: string, action: string): void {
  const again = button(action);
  showCard(screen, "notice", el("h1", {}, heading), p(text), div("buttons", again), contactLine());
  pressed(again).then(() => location.reload());
}

/** The address comes with the page, so it can be given when every request fails. */
export function contactLine(): Child {
  const { contact = "" } = document.body.dataset;
  return contact && el("p", { class: "aside" }, say("page.contact", { contact }));
}
