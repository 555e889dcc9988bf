/** The comprehension check. */

import { div, el, showCard } from "../dom";
import type { StudyInfo } from "../messages";
import { say } from "../words";
import { fieldValue, formOf, radio, requireValue } from "./form";
import { instructions } from "./instructions";

/** The index of the chosen option for each question. The instructions stay in view. */
export async function askCheck(
  screen: HTMLElement,
  study: StudyInfo,
  failedAttempts: number,
): Promise<number[]> {
  const questions = study.check.map(({ prompt, options }, number) =>
    el(
      "fieldset",
      {},
      el("legend", {}, prompt),
      ...options.map((option, index) => radio(number, index, option)),
    ),
  );
  const [form, submitted] = formOf(
    say("check.submit"),
    (_, value) => requireValue(value),
    div("check", instructions(study), div("", ...questions)),
  );
  form.querySelector(".buttons")?.classList.add("forward");
  const tries = study.check_attempts - failedAttempts;
  const left = say(tries === 1 ? "check.last_try" : "check.tries_left", { tries });
  const lead =
    failedAttempts > 0
      ? el("p", { class: "lead problem", role: "alert" }, `${say("check.wrong")} ${left}`)
      : el("p", { class: "lead" }, say("check.first_try", { tries }));
  lead.append(` ${say("check.failing")}`);
  showCard(screen, "wide", el("h1", {}, say("check.heading")), lead, form);
  await submitted;
  return questions.map((_, index) => Number(fieldValue(form, index)));
}
