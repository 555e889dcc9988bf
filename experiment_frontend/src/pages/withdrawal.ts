import { api, Refusal } from "../api";
import { button, div, el, p } from "../dom";
import type { Participation } from "../messages";
import type { Frame } from "./frame";

/** Puts a Withdraw button in the frame. Resolves once the server has erased the run. */
export function offerWithdrawal(frame: Frame, run: Participation): Promise<Participation> {
  const open = button("Withdraw", "quiet");
  const [stay, erase] = [button("Stay in the study"), button("Withdraw and erase", "quiet")];
  const problem = el("p", { class: "problem", role: "alert" });
  const dialog = el(
    "dialog",
    { class: "card notice", "aria-label": "Withdraw from the study?" },
    el("h1", {}, "Withdraw from the study?"),
    p("Your answers will be erased, and you will not be able to start again."),
    problem,
    div("buttons", erase, stay),
  );
  document.body.append(dialog);
  frame.showAction(open);
  stay.autofocus = true;
  stay.onclick = () => dialog.close();
  open.onclick = () => {
    problem.textContent = "";
    dialog.showModal();
  };

  return new Promise((resolve) => {
    erase.onclick = async () => {
      erase.disabled = stay.disabled = true;
      try {
        resolve(await api.withdraw(run.token));
        dialog.remove();
        frame.showAction();
      } catch (error) {
        problem.textContent =
          error instanceof Refusal
            ? error.message
            : "We could not reach the study to confirm this. Check your connection and try again.";
      }
      erase.disabled = stay.disabled = false;
    };
  });
}
