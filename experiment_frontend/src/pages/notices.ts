/** Pages that only tell the participant something: waits, refusals and endings. */

import { backoffMs, pause, Refusal } from "../api";
import { button, type Child, div, el, p, pressed, prose, showCard } from "../dom";
import type { Ending, Outcome, StudyInfo } from "../messages";

const HEADINGS: Record<Outcome, string> = {
  completed: "Thank you for playing!",
  declined: "Thank you anyway",
  unsuitable_device: "This device will not do",
  failed_check: "Thank you for trying",
  withdrawn: "You have withdrawn",
  full: "This study is full",
  paused: "This study is paused",
};

export function showWaiting(screen: HTMLElement, heading: string, ...children: Child[]): void {
  showCard(screen, "notice waiting", div("spinner"), el("h1", {}, heading), ...children);
}

/** Send a request until the server either answers or refuses it. */
export async function retry<T>(screen: HTMLElement, request: () => Promise<T>): Promise<T> {
  showWaiting(screen, "One moment");
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (failures === 2) {
        const advice = "Please check your connection and keep this page open. We keep trying.";
        showWaiting(screen, "We cannot reach the study", p(advice));
      }
      await pause(backoffMs(failures));
    }
  }
}

/** A dead end that only loading the page again can leave. */
export function showStop(screen: HTMLElement, heading: string, text: string, action: string): void {
  const again = button(action);
  showCard(screen, "notice", el("h1", {}, heading), p(text), div("buttons", again));
  pressed(again).then(() => location.reload());
}

export function showEnding(
  screen: HTMLElement,
  study: StudyInfo,
  { outcome, message, code, redirect }: Ending,
  debriefHtml: string | null = null,
): void {
  const handIn = outcome === "completed" ? "Hand in and finish" : "Return to your recruiter";
  showCard(
    screen,
    "notice",
    outcome === "completed" && div("emblem"),
    el("h1", {}, HEADINGS[outcome]),
    p(message),
    code && p("Your code: ", el("code", { translate: "no" }, code)),
    debriefHtml && div("debrief", prose(debriefHtml)),
    redirect && div("buttons", el("a", { class: "button primary", href: redirect }, handIn)),
    contactLine(study),
  );
}

export function contactLine({ contact }: StudyInfo): Child {
  return contact && el("p", { class: "aside" }, `Questions? Contact ${contact}`);
}
