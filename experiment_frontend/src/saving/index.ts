/** A run's journal and queue together, and what the participant is told when saving fails. */

import { api } from "../api";
import { button, el, p } from "../dom";
import type { AnswerFile, Participation, StudyInfo, TrialAnswer } from "../messages";
import type { Frame } from "../pages/frame";
import { contactLine, showWaiting } from "../pages/notices";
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
  async finish(screen: HTMLElement, study: StudyInfo): Promise<void> {
    this.showUnsaved = () =>
      showWaiting(
        screen,
        "Your answers are not saved yet",
        p("Please check your connection and keep this page open. We keep trying."),
        p("If this lasts, download your answers and send the file to the researcher."),
        p(this.downloadButton("Download my answers")),
        contactLine(study),
      );
    if (this.failing) this.showUnsaved();
    else showWaiting(screen, "Saving your answers", p("Please keep this page open."));
    await this.queue.drained();
    this.showUnsaved = () => {};
  }

  /** The run is over: leave nothing on what may be a shared computer. */
  discard(): void {
    this.queue.drop();
    this.journal.erase();
    this.showFailing(false);
  }

  private showFailing(failing: boolean): void {
    if (failing === this.failing) return;
    this.failing = failing;
    if (failing) {
      const text = "Your answers are not reaching us. Carry on: we keep trying.";
      this.frame.showWarning(el("span", {}, text), this.downloadButton("Download a copy"));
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
