/** A participant's journal and queue together, and what the participant is told when saving fails. */

import { api } from "../api";
import { button, el, p } from "../dom";
import type { AnswerFile, Participation, TrialAnswer } from "../messages";
import type { Frame } from "../pages/frame";
import { contactLine, showWaiting } from "../pages/notices";
import { say } from "../words";
import { Journal } from "./journal";
import { AnswerQueue } from "./queue";

export class Saving {
  readonly journal: Journal;
  private queue: AnswerQueue;
  private failing = false;
  private showUnsaved = () => {};

  constructor(
    private run: Participation,
    private frame: Frame,
  ) {
    this.journal = new Journal(run.participant, run.schedule);
    this.queue = new AnswerQueue((answers) => api.answers(run.token, answers), {
      onFailing: (failing) => this.showFailing(failing),
      onRefused: ({ trial }, { status, message }) =>
        reportError(new Error(`The answer to trial ${trial} was refused (${status}): ${message}`)),
      onGone: () => {
        this.discard();
        location.reload();
      },
    });
    addEventListener("beforeunload", (event) => this.queue.behind && event.preventDefault());
  }

  save(answer: TrialAnswer): void {
    this.queue.add(this.journal.add(answer));
  }

  /** Send what earlier page loads answered and the server lacks. */
  resendFrom(trial: number): void {
    this.queue.add(...this.journal.all().filter((answer) => answer.trial >= trial));
  }

  /** Wait, on a page that says why, until the server holds every answer. */
  async finish(screen: HTMLElement): Promise<void> {
    this.showUnsaved = () =>
      showWaiting(
        screen,
        say("saving.failing_heading"),
        p(say("waiting.offline")),
        p(say("saving.failing")),
        p(this.downloadButton(say("saving.download"))),
        contactLine(),
      );
    if (this.failing) this.showUnsaved();
    else showWaiting(screen, say("saving.heading"), p(say("saving.text")));
    await this.queue.drained();
    this.showUnsaved = () => {};
  }

  /** Their part is over: leave nothing on what may be a shared computer. */
  discard(): void {
    this.queue.drop();
    this.journal.erase();
    this.showFailing(false);
  }

  private showFailing(failing: boolean): void {
    if (failing === this.failing) return;
    this.failing = failing;
    if (failing) {
      const text = say("saving.warning");
      this.frame.showWarning(
        el("span", {}, text),
        this.downloadButton(say("saving.download_copy")),
      );
      this.showUnsaved();
    } else {
      this.frame.showWarning();
    }
  }

  private downloadButton(label: string): HTMLButtonElement {
    const download = button(label);
    download.onclick = () => {
      const { participant, token } = this.run;
      const file: AnswerFile = {
        format: "curriculab-answers-1",
        token,
        answers: this.journal.all(),
      };
      const href = URL.createObjectURL(
        new Blob([JSON.stringify(file)], { type: "application/json" }),
      );
      el("a", { href, download: `answers-${participant}.json` }).click();
    };
    return download;
  }
}
