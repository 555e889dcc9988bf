/** What a study with several sessions adds to the pages. Participants know a session as a part. */

import { button, type Child, div, el, p } from "../dom";
import type { NextSession, SessionInfo, StudyInfo } from "../messages";
import { dateAndTime, localNumber, money, say } from "../words";

/** When each part is and what it pays, for the consent. */
export function plan(study: StudyInfo): Child {
  if (study.sessions.length === 1) return null;
  return div(
    "plan",
    el("h2", {}, say("sessions.heading", { parts: study.sessions.length })),
    el("ul", {}, ...describeAll(study).map((text) => el("li", {}, text))),
    p(say("sessions.commit")),
  );
}

/** The same in few lines, for the instructions. */
export function briefPlan(study: StudyInfo): Child {
  if (study.sessions.length === 1) return null;
  return div("brief-plan aside lead", ...describeAll(study).map((text) => div("", text)));
}

function describeAll({ sessions, currency }: StudyInfo): string[] {
  return sessions.map((session, index) => describe(session, index + 1, currency));
}

function describe(session: SessionInfo, part: number, currency: string): string {
  const { after_hours, minutes, base_cents, max_bonus_cents } = session;
  const [least, most] = (after_hours ?? []).map(localNumber);
  return [
    after_hours
      ? say("sessions.later", { part, before: part - 1, least, most, minutes })
      : say("sessions.first", { minutes }),
    base_cents > 0 && say("sessions.pay", { amount: money(base_cents, currency) }),
    max_bonus_cents > 0 && say("sessions.bonus", { amount: money(max_bonus_cents, currency) }),
  ]
    .filter(Boolean)
    .join(" ");
}

/** When and how to come back, for an ending. `goOn` leads to a part that is open already. */
export function comingBack(next: NextSession, goOn?: () => void): HTMLElement {
  const { session: part, state, by_recruiter, link } = next;
  // Both are rounded into the window, so that somebody who comes on the minute is let in.
  const opens = dateAndTime(60 * Math.ceil(next.opens_at / 60));
  const closes = dateAndTime(60 * Math.floor(next.closes_at / 60));
  if (state === "late") {
    return div("plan", p(say("sessions.closed", { part, closes })), p(say("sessions.keeps_pay")));
  }
  const when = say(state === "due" ? "sessions.open_now" : "sessions.window", { opens, closes });
  const now = button(say("sessions.go_on", { part }));
  now.onclick = () => goOn?.();
  return div(
    "plan",
    el("h2", {}, say("sessions.next_heading", { part })),
    p(el("strong", {}, when)),
    state === "due" && !by_recruiter && div("buttons", now),
    p(say(by_recruiter ? "sessions.by_recruiter" : "sessions.by_link")),
    link && !by_recruiter && personalLink(link),
    link && el("p", { class: "aside" }, say("sessions.debrief_later")),
    link && by_recruiter && personalLink(link),
  );
}

function personalLink(query: string): HTMLElement {
  const value = new URL(query, location.href).href;
  const field = el("input", {
    value,
    readonly: "",
    dir: "ltr",
    "aria-label": say("sessions.link"),
  });
  field.onfocus = () => field.select();
  const copy = button(say("sessions.copy_link"), "quiet");
  copy.onclick = () => {
    field.select();
    // Unlike the clipboard API, this also works on a lab's own network, without HTTPS.
    if (document.execCommand("copy")) copy.textContent = say("sessions.copied");
  };
  return div("personal-link", field, copy);
}
