/** One page load, from arrival to the ending. The server says which stage comes next. */

import { api, type Link, Refusal } from "./api";
import { el } from "./dom";
import type { Ending, Participation, StudyInfo } from "./messages";
import { askCheck } from "./pages/check";
import { askConsent } from "./pages/consent";
import { checkWindow, deviceReport } from "./pages/device";
import { showEnding } from "./pages/ending";
import type { Frame, Progress } from "./pages/frame";
import { askReady, askToBegin, showInstructions } from "./pages/instructions";
import { retry, showStop } from "./pages/notices";
import { askQuestionnaire } from "./pages/questionnaire";
import { offerWithdrawal, payTerms } from "./pages/withdrawal";
import { Saving } from "./saving";
import { fillerIsRunning, playTrials, unanswered } from "./timeline";
import { say, useWords } from "./words";

const ANSWERS_MISSING = 409;
const UNUSABLE = 415;
const MAX_ERROR_REPORTS = 10;

export async function visit(frame: Frame, link: Link): Promise<void> {
  const screen = frame.newScreen();
  let welcome = await retry(screen, () => api.arrive(link));
  useWords(welcome.study.words);
  const animals = await retry(screen, () => loadPictures(welcome.study));
  let study = { ...welcome.study, animals };
  const turnAway = (ending: Ending) => {
    api.turnedAway(link, ending.outcome).catch(() => {}); // only a count depends on it
    showEnding(screen, study, ending);
  };

  if (!welcome.run && !welcome.closed) {
    if (!(await checkWindow(screen, study, { consented: false }))) {
      return turnAway(study.unsuitable_device);
    }
    if (!(await askConsent(screen, study))) return turnAway(study.declined);
    const consent = { link, consent_version: study.consent_version, device: deviceReport() };
    welcome = await retry(screen, () => api.enrol(consent));
    // The server may have been restarted meanwhile, and it has recorded the words that it has now.
    useWords(welcome.study.words);
    const { check, questionnaire, questionnaire_version } = welcome.study;
    study = { ...study, check, questionnaire, questionnaire_version };
  }
  if (welcome.run) await new Stages(frame, link, study, welcome.run).start();
  else if (welcome.closed) {
    showEnding(screen, study, welcome.closed, { debriefHtml: welcome.debrief_html });
  }
}

/** Everything after consent. */
class Stages {
  private screen: HTMLElement;
  private saving: Saving;
  private replies?: string[];
  /** Whether this page was given the trials just now, so that no cue can have been seen. */
  private fresh = false;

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
    const underWay = this.run.stage !== "ended";
    this.frame.showParticipant(this.run);
    sendErrors(this.run);
    if (underWay) this.holdPlace();
    if (this.run.ending?.outcome !== "withdrawn") {
      const terms = () => payTerms(this.run, this.study.sessions.length);
      const withdraw = () => api.withdraw(this.run.token, this.saving.journal.all());
      offerWithdrawal(this.frame, terms, withdraw).then((ended) =>
        this.end(this.frame.newScreen(), ended, underWay),
      );
    }
    const { session } = this.run;
    while (this.run.stage !== "ended") {
      this.run = await this[this.run.stage]();
      // A page plays one session. Another browser may have gone on while this one was offline.
      if (this.run.stage !== "ended" && this.run.session !== session) return location.reload();
      this.frame.showParticipant(this.run);
    }
    this.end(this.screen, this.run, underWay);
  }

  private async check(): Promise<Participation> {
    const { screen, study, run } = this;
    await checkWindow(screen, study, { consented: true });
    if (run.check_attempts === 0) await showInstructions(screen, study);
    const choices = study.check.length ? await askCheck(screen, study, run.check_attempts) : [];
    const attempt = { attempt: run.check_attempts + 1, choices };
    const next = await retry(screen, () => api.check(run.token, attempt));
    this.saving = new Saving(next, this.frame); // a pass brings the schedule
    this.fresh = true;
    return next;
  }

  private async returning(): Promise<Participation> {
    const { screen, study, run } = this;
    await checkWindow(screen, study, { consented: true });
    await askToBegin(screen, study, run);
    this.fresh = true;
    return retry(screen, () => api.begin(run.token, run.session));
  }

  private async task(): Promise<Participation> {
    const { screen, study, run, frame, saving } = this;
    saving.resendFrom(run.next_trial);
    const left = unanswered(run, saving.journal);
    if (left.length > 0) {
      await checkWindow(screen, study, { consented: true });
      // A filler's clock does not stop for a reload, so nothing may hold its player up.
      const justBegun = this.fresh && run.session > 1;
      if (!justBegun && !fillerIsRunning(left[0], saving.journal)) {
        await askReady(screen, study, run, left.length);
      }
      const showProgress = (now: Progress | null) => screen.isConnected && frame.showProgress(now);
      await playTrials(screen, { study, run, saving, showProgress, resumed: !this.fresh });
    }
    this.fresh = false;
    return { ...run, stage: "closing" };
  }

  private async closing(): Promise<Participation> {
    const { screen, study, run } = this;
    const { questionnaire, questionnaire_version } = study;
    const items = run.session === study.sessions.length ? questionnaire : [];
    this.replies ??= items.length ? await askQuestionnaire(screen, items, this.saving.journal) : [];
    const closing = { replies: this.replies, questionnaire_version };
    await this.saving.finish(screen);
    try {
      return await retry(screen, () => api.finish(run.token, closing));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === ANSWERS_MISSING)) throw error;
      // The server has lost answers that it once held, as after a restored backup. We have them.
      const again = (await retry(screen, () => api.arrive(this.link))).run;
      if (again?.stage !== "task" || again.schedule !== run.schedule) throw error;
      return again;
    }
  }

  /** Somebody who comes back to their ending is not sent away from it again. */
  private end(screen: HTMLElement, run: Participation, automatic: boolean): void {
    this.saving.discard();
    if (!run.ending) return;
    const options = { debriefHtml: run.debrief_html, automatic, preview: run.source === "preview" };
    const unseen = el("div"); // the ending stays up while this is retried
    const reportSeen = () => retry(unseen, () => api.seen(run.token)).catch(() => {});
    const goOn = () => reportSeen().then(() => location.reload());
    showEnding(screen, this.study, run.ending, { ...options, goOn });
    if (screen.isConnected) reportSeen();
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
        say("stopped.other_tab_heading"),
        say("stopped.other_tab"),
        say("stopped.take_over"),
      );
    };
  }
}

/** The silhouettes in memory, so that every cue can be drawn offline. */
async function loadPictures(study: StudyInfo): Promise<Record<string, string>> {
  const pictures = Object.entries(study.animals).map(async ([animal, address]) => {
    const src = await api.picture(address);
    // A broken picture would make its cues invisible, and nothing else would notice.
    const problem = say("stopped.picture", { animal: study.names[animal] });
    const decoding = el("img", { src }).decode();
    await decoding.catch(() => Promise.reject(new Refusal(UNUSABLE, problem)));
    return [animal, src];
  });
  return Object.fromEntries(await Promise.all(pictures));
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
