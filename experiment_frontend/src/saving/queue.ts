/** Sends answers in the background, again and again, until the server says that it holds them. */

import { backoffMs, pause, Refusal } from "../api";
import type { Saved, TrialAnswer } from "../messages";

const BATCH = 20;
const FAILURES_BEFORE_WARNING = 4;
const GONE = 410;

export interface QueueListener {
  /** Saving has begun to fail repeatedly, or works again. */
  onFailing(failing: boolean): void;
  /** The server turned one answer down. It stays queued, behind all the others. */
  onRefused(answer: TrialAnswer, refusal: Refusal): void;
  /** The participant has withdrawn, perhaps in another window, so nothing more is wanted. */
  onGone(): void;
}

export class AnswerQueue {
  private waiting = new Map<number, TrialAnswer>();
  /** Trials from a refused batch, sent one at a time to find the culprit. */
  private suspects = new Set<number>();
  private refused = new Set<number>();
  private failures = 0;
  private sending?: Promise<void>;
  private wake = () => {};

  constructor(
    private send: (answers: TrialAnswer[]) => Promise<Saved>,
    private listener: QueueListener,
  ) {}

  /** Whether some answer has been sent in vain and is still not saved. */
  get behind(): boolean {
    return this.waiting.size > 0 && (this.failures > 0 || this.refused.size > 0);
  }

  /** Returns at once. */
  add(...answers: TrialAnswer[]): void {
    for (const answer of answers) this.waiting.set(answer.trial, answer);
    if (this.waiting.size > 0) this.sending ??= this.drain();
    this.wake();
  }

  /** Resolves when the server has acknowledged every answer. */
  async drained(): Promise<void> {
    await this.sending;
  }

  /** Give up on whatever is unsent. */
  drop(): void {
    this.waiting.clear();
  }

  private async drain(): Promise<void> {
    while (this.waiting.size > 0) {
      const progressed = await this.attempt(this.nextBatch());
      this.failures = progressed ? 0 : this.failures + 1;
      const lasting = this.refused.size > 0 || this.failures >= FAILURES_BEFORE_WARNING;
      this.listener.onFailing(this.behind && lasting);
      if (!progressed) await this.waitToRetry();
    }
    this.sending = undefined;
  }

  /** A new answer ends the wait only if it is a refusal that holds us up, not the network. */
  private waitToRetry(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = this.waiting.size === this.refused.size ? resolve : () => {};
      pause(backoffMs(this.failures)).then(resolve);
    });
  }

  private nextBatch(): TrialAnswer[] {
    const all = [...this.waiting.values()];
    const fresh = all.filter(({ trial }) => !this.refused.has(trial));
    if (fresh.length === 0) return all.slice(0, 1);
    return fresh.slice(0, this.suspects.has(fresh[0].trial) ? 1 : BATCH);
  }

  /** Whether the next attempt can follow without a wait. */
  private async attempt(batch: TrialAnswer[]): Promise<boolean> {
    try {
      const { saved } = await this.send(batch);
      for (const trial of saved) {
        this.waiting.delete(trial);
        this.refused.delete(trial);
      }
      return batch.every(({ trial }) => saved.includes(trial));
    } catch (error) {
      return error instanceof Refusal && this.noteRefusal(batch, error);
    }
  }

  private noteRefusal(batch: TrialAnswer[], refusal: Refusal): boolean {
    if (refusal.status === GONE) {
      this.drop();
      this.listener.onGone();
      return true;
    }
    if (batch.length > 1) {
      for (const { trial } of batch) this.suspects.add(trial);
      return true;
    }
    const [answer] = batch;
    if (this.waiting.delete(answer.trial)) this.waiting.set(answer.trial, answer); // to the back
    if (this.refused.has(answer.trial)) return false;
    this.refused.add(answer.trial);
    this.listener.onRefused(answer, refusal);
    return true;
  }
}
