/** One page load, from arrival to the ending. The server says which stage comes next. */

import { api, Refusal } from "./api";
import { el } from "./dom";
import type { Link, Participation, StudyInfo } from "./messages";
import { askConsent } from "./pages/consent";
import { checkWindow, deviceReport } from "./pages/device";
import { askCheck, askQuestionnaire } from "./pages/forms";
import type { Frame, Progress } from "./pages/frame";
import { askReady, showInstructions } from "./pages/instructions";
import { retry, showEnding, showStop } from "./pages/notices";
import { offerWithdrawal } from "./pages/withdrawal";
import { Saving } from "./saving";
import { playTrials, unanswered } from "./timeline";

const ANSWERS_MISSING = 409;
const UNUSABLE = 415;
const MAX_ERROR_REPORTS = 10;

export async function visit(frame: Frame, link: Link): Promise<void> {
  const screen = frame.newScreen();
  let welcome = await retry(screen, () => api.arrive(link));
  frame.showTitle(welcome.study.title);
  const study = await retry(screen, () => withPictures(welcome.study));

  if (!welcome.run && !welcome.closed) {
    if (!(await checkWindow(screen, study))) {
      return showEnding(screen, study, study.unsuitable_device);
    }
    if (!(await askConsent(screen, study))) return showEnding(screen, study, study.declined);
    const consent = { link, consent_version: study.consent_version, device: deviceReport() };
    welcome = await retry(screen, () => api.enrol(consent));
  }
  if (welcome.run) await new Stages(frame, link, study, welcome.run).start();
  else if (welcome.closed) showEnding(screen, study, welcome.closed);
}

/** Everything after consent. */
class Stages {
  private screen: HTMLElement;
  private saving: Saving;
  private replies?: string[];

  constructor(
    private frame: Frame,
    private link: Link,
    private study: StudyInfo,
    private run: Participation,
  ) {
    this.screen = frame.newScreen();
    this.saving = new Saving(run, frame);
  }

  async start(): Promise<void> {
    this.frame.showSource(this.run.source);
    sendErrors(this.run);
    if (this.run.stage !== "ended") this.holdPlace();
    if (this.run.ending?.outcome !== "withdrawn") {
      offerWithdrawal(this.frame, this.run).then((ended) =>
        this.end(this.frame.newScreen(), ended),
      );
    }
    while (this.run.stage !== "ended") this.run = await this[this.run.stage]();
    this.end(this.screen, this.run);
  }

  private async check(): Promise<Participation> {
    const { screen, study, run } = this;
    if (run.check_attempts === 0) await showInstructions(screen, study);
    const choices = study.check.length ? await askCheck(screen, study, run.check_attempts) : [];
    const attempt = { attempt: run.check_attempts + 1, choices };
    const next = await retry(screen, () => api.check(run.token, attempt));
    this.saving = new Saving(next, this.frame); // a pass brings the schedule
    return next;
  }

  private async task(): Promise<Participation> {
    const { screen, study, run, frame, saving } = this;
    saving.resendFrom(run.next_trial);
    const left = unanswered(run, saving.journal).length;
    if (left > 0) {
      await askReady(screen, study, left);
      const showProgress = (now: Progress | null) => screen.isConnected && frame.showProgress(now);
      await playTrials(screen, { study, run, saving, showProgress });
    }
    return { ...run, stage: "closing" };
  }

  private async closing(): Promise<Participation> {
    const { screen, study, run } = this;
    this.replies ??= study.questionnaire.length ? await askQuestionnaire(screen, study) : [];
    const replies = this.replies;
    await this.saving.finish(screen, study);
    try {
      return await retry(screen, () => api.finish(run.token, replies));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === ANSWERS_MISSING)) throw error;
      // The server has lost answers that it once held, as after a restored backup. We have them.
      const again = (await retry(screen, () => api.arrive(this.link))).run;
      if (again?.stage !== "task" || again.schedule !== run.schedule) throw error;
      return again;
    }
  }

  private end(screen: HTMLElement, { ending, debrief_html }: Participation): void {
    this.saving.discard();
    if (ending) showEnding(screen, this.study, ending, debrief_html);
  }

  /**
   * Closing this tab gives the place up until the participant returns. Only the newest tab plays:
   * an older one stops taking answers, but still sends those that it has.
   */
  private holdPlace(): void {
    const leave = () => this.run.stage !== "ended" && api.leave(this.run.token).catch(() => {});
    addEventListener("pagehide", leave);
    const tabs = new BroadcastChannel(`curriculab/${this.run.participant}`);
    tabs.postMessage("opened");
    tabs.onmessage = () => {
      removeEventListener("pagehide", leave);
      this.frame.showAction();
      showStop(
        this.frame.newScreen(),
        "The study is open in another tab",
        "Carry on there. Your answers so far are kept, and each turn is played only once.",
        "Carry on here instead",
      );
    };
  }
}

/** The study with its silhouettes in memory, so that every cue can be drawn offline. */
async function withPictures(study: StudyInfo): Promise<StudyInfo> {
  const pictures = Object.entries(study.animals).map(async ([animal, address]) => {
    const src = await api.picture(address);
    // A broken picture would make its cues invisible, and nothing else would notice.
    const problem = `The picture of the ${animal} cannot be drawn. Please tell the researcher.`;
    const decoding = el("img", { src }).decode();
    await decoding.catch(() => Promise.reject(new Refusal(UNUSABLE, problem)));
    return [animal, src];
  });
  return { ...study, animals: Object.fromEntries(await Promise.all(pictures)) };
}

/** Tell the dashboard of uncaught errors. */
function sendErrors(run: Participation): void {
  let sent = 0;
  const send = (error: unknown) => {
    if (sent++ < MAX_ERROR_REPORTS) api.errors(run.token, String(error)).catch(() => {});
  };
  addEventListener("error", (event) => send(`${event.message} (${event.lineno}:${event.colno})`));
  addEventListener("unhandledrejection", (event) => send(event.reason));
}
