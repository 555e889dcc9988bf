/** A participant's answers, last filler and questionnaire, kept in this browser until they end. */

import type { TrialAnswer } from "../messages";
import type { FillerProgress } from "../plugin/filler";

export class Journal {
  private answers = new Map<number, TrialAnswer>();
  private filler?: { key: string; progress: FillerProgress };
  private owner: string;
  private prefix: string;

  /** Reads what earlier page loads wrote. Where storage is blocked or full, memory alone is used. */
  constructor(participant: string, schedule: string) {
    this.owner = `curriculab-1/${participant}/`;
    this.prefix = `${this.owner}${schedule}/`;
    this.eachStoredKey(this.prefix, (key) => {
      const answer: TrialAnswer = JSON.parse(localStorage[key]);
      this.answers.set(answer.trial, answer);
    });
    ifStorageWorks(() => {
      this.filler = JSON.parse(localStorage[`${this.owner}filler`]);
    });
  }

  get(trial: number): TrialAnswer | undefined {
    return this.answers.get(trial);
  }

  /** In trial order. */
  all(): TrialAnswer[] {
    return [...this.answers.values()].sort((a, b) => a.trial - b.trial);
  }

  /** Returns the answer that stands, which is the first that any tab gave to this trial. */
  add(answer: TrialAnswer): TrialAnswer {
    const key = this.prefix + answer.trial;
    let first = this.answers.get(answer.trial) ?? answer;
    ifStorageWorks(() => {
      const stored = localStorage.getItem(key);
      if (stored) first = JSON.parse(stored);
      else localStorage.setItem(key, JSON.stringify(first));
    });
    this.answers.set(first.trial, first);
    return first;
  }

  /** How far the filler task before a trial has got, or null if it has not begun. */
  fillerBefore(trial: number): FillerProgress | null {
    return this.filler?.key === this.prefix + trial ? this.filler.progress : null;
  }

  keepFiller(trial: number, progress: FillerProgress): void {
    this.filler = { key: this.prefix + trial, progress };
    ifStorageWorks(() => localStorage.setItem(`${this.owner}filler`, JSON.stringify(this.filler)));
  }

  readDraft(): Record<string, string> {
    let draft = {};
    ifStorageWorks(() => {
      draft = { ...JSON.parse(localStorage[`${this.owner}questionnaire`]) };
    });
    return draft;
  }

  writeDraft(draft: Record<string, string>): void {
    ifStorageWorks(() => localStorage.setItem(`${this.owner}questionnaire`, JSON.stringify(draft)));
  }

  erase(): void {
    this.answers.clear();
    this.eachStoredKey(this.owner, (key) => localStorage.removeItem(key));
  }

  private eachStoredKey(prefix: string, action: (key: string) => void): void {
    ifStorageWorks(() => {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(prefix)) ifStorageWorks(() => action(key));
      }
    });
  }
}

function ifStorageWorks(action: () => void): void {
  try {
    action();
  } catch {
    // Blocked, full or damaged. The answer is still in memory, and on its way to the server.
  }
}
