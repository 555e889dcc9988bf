/** The last page. What gets the participant paid comes first, above the debrief. */

import { button, type Child, div, el, p, prose, showCard } from "../dom";
import type { Ending, StudyInfo } from "../messages";
import { money, say } from "../words";
import { contactLine } from "./notices";
import { comingBack } from "./sessions";

const PAUSE_SECONDS = { least: 10, most: 60 };
const CHARACTERS_READ_A_SECOND = 20;

export interface EndingOptions {
  debriefHtml?: string | null;
  /** Whether a finisher is taken to their recruiter without a click. */
  automatic?: boolean;
  preview?: boolean;
  /** Leads to a later session that is open already. */
  goOn?: () => void;
}

export function showEnding(
  screen: HTMLElement,
  study: StudyInfo,
  ending: Ending,
  { debriefHtml, automatic, preview, goOn }: EndingOptions = {},
): void {
  const { outcome, message, code, redirect, finished, found, bonus_cents } = ending;
  const next = ending.next_session;
  const heading =
    next && outcome === "completed"
      ? say("sessions.done_heading", { part: next.session - 1 })
      : say(`outcomes.${outcome}_heading`);
  const later = next && comingBack(next, goOn);
  // Somebody who comes back by their personal link has to save it before they leave.
  const leaves = automatic && finished && (!next || next.by_recruiter);
  const debrief = debriefHtml ? div("debrief", prose(debriefHtml)) : null;
  const handIn = say(finished ? "ending.hand_in" : "ending.go_back");
  const score = study.tests === "none" ? "ending.score_no_tests" : "ending.score";
  const link = redirect ? el("a", { class: "button primary", href: redirect }, handIn) : null;
  const toRead = [later, debrief].map((part) => part?.textContent ?? "").join("");
  showCard(
    screen,
    "notice ending",
    outcome === "completed" && !next && div("emblem"),
    el("h1", {}, heading),
    p(message),
    later,
    code && p(`${say("ending.code")} `, el("code", { translate: "no" }, code)),
    link && div("buttons", link),
    link && leaves && countdown(link, toRead.length),
    preview && !next && div("buttons", reloadButton()),
    div(
      "tally",
      found !== null && p(say(score, { found, turns: study.trial_count })),
      bonus_cents > 0 && p(say("ending.bonus", { amount: money(bonus_cents, study.currency) })),
    ),
    debrief,
    contactLine(),
  );
}

/** Follows the link after time enough to read the debrief. Opening a dialog also cancels it. */
function countdown(link: HTMLAnchorElement, characters: number): Child {
  const reading = Math.round(characters / CHARACTERS_READ_A_SECOND);
  let seconds = Math.min(PAUSE_SECONDS.least + reading, PAUSE_SECONDS.most);
  const text = el("span", {}, say("ending.countdown", { seconds }));
  const stay = button(say("ending.stay"), "quiet");
  const line = el("p", { class: "countdown aside", role: "timer" }, text, stay);
  const cancel = () => {
    clearInterval(timer);
    line.remove();
  };
  const timer = setInterval(() => {
    if (!line.isConnected || document.querySelector("dialog[open]")) return cancel();
    text.textContent = say("ending.countdown", { seconds: --seconds });
    if (seconds === 0) link.click();
  }, 1000);
  stay.onclick = link.onclick = cancel;
  return line;
}

/** The server forgets a preview that has ended, so loading the page starts it again. */
function reloadButton(): HTMLButtonElement {
  const again = button(say("page.preview_again"));
  again.onclick = () => location.reload();
  return again;
}
