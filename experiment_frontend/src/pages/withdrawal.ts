import { Refusal } from "../api";
import { button, div, el, p } from "../dom";
import type { Participation } from "../messages";
import { say } from "../words";
import type { Frame } from "./frame";
import { contactLine } from "./notices";

/** The keys of what withdrawing now would mean for pay. Unsent answers count too. */
export function payTerms(run: Participation, sessions = 1): string[] {
  const playing = run.stage === "task";
  if (sessions > 1 && (run.session > 1 || run.stage === "closing" || run.ending?.next_session)) {
    const thisPart = run.pays_part ? "withdrawal.part_pay" : "sessions.no_part_pay";
    const unfinished = playing ? [thisPart, "withdrawal.finish_first"] : [];
    return ["sessions.erases_all", "sessions.keeps_pay", ...unfinished];
  }
  if (run.ending) return run.ending.finished ? ["withdrawal.keeps_pay"] : [];
  if (run.stage === "closing") return ["withdrawal.keeps_pay"];
  const partPay = run.pays_part && run.stage !== "check";
  return [partPay ? "withdrawal.part_pay" : "withdrawal.no_pay", "withdrawal.finish_first"];
}

/** Puts a Withdraw button in the frame. Resolves once the server has erased their answers. */
export function offerWithdrawal(
  frame: Frame,
  terms: () => string[],
  withdraw: () => Promise<Participation>,
): Promise<Participation> {
  const open = button(say("withdrawal.open"), "quiet");
  const stay = button(say("withdrawal.stay"));
  const erase = button(say("withdrawal.erase"), "quiet");
  const [pay, problem] = [div(""), el("p", { class: "problem", role: "alert" })];
  const dialog = el(
    "dialog",
    { class: "card notice", "aria-label": say("withdrawal.heading") },
    el("h1", {}, say("withdrawal.heading")),
    p(say("withdrawal.text")),
    pay,
    problem,
    div("buttons", erase, stay),
    contactLine(),
  );
  document.body.append(dialog);
  frame.showAction(open);
  stay.autofocus = true;
  stay.onclick = () => dialog.close();
  dialog.onclose = () => frame.focusScreen();
  open.onclick = () => {
    pay.replaceChildren(...terms().map((key) => p(say(key))));
    problem.textContent = "";
    dialog.showModal();
  };

  return new Promise((resolve) => {
    erase.onclick = async () => {
      erase.disabled = stay.disabled = true;
      try {
        resolve(await withdraw());
        dialog.remove();
        frame.showAction();
      } catch (error) {
        problem.textContent = error instanceof Refusal ? error.message : say("withdrawal.offline");
      }
      erase.disabled = stay.disabled = false;
    };
  });
}
