/** What surrounds every page: a bar of fixed height, so that nothing in it can move the arena. */

import { type Child, div, el } from "../dom";
import type { Participation } from "../messages";

export interface Progress {
  share: number;
  round: number;
  rounds: number;
  found: number;
  /** Test phases are played under a darker sky. The cue and the island look the same. */
  night: boolean;
}

export class Frame {
  private title = div("title");
  private badge = div("badge");
  private round = div("round");
  private meter = el("progress", { max: "1", "aria-label": "Progress" });
  private found = el("div", { class: "found", title: "Treasures found" });
  private progress = div("progress", this.round, this.meter, this.found);
  private warning = el("div", { class: "warning", role: "alert" });
  private action = div("action");
  private screen = el("main");

  constructor() {
    const status = div("status", this.title, this.badge, this.progress, this.warning);
    document.body.append(el("header", {}, status, this.action), this.screen);
    this.showProgress(null);
  }

  /** A blank screen. Whatever was drawing on the last one is now out of sight and out of reach. */
  newScreen(): HTMLElement {
    const fresh = el("main");
    this.screen.replaceWith(fresh);
    this.screen = fresh;
    this.showProgress(null);
    return fresh;
  }

  showTitle(title: string): void {
    document.title = title;
    this.title.textContent = title;
  }

  showSource(source: Participation["source"]): void {
    this.badge.textContent = { human: "", preview: "Preview", simulated: "Simulated" }[source];
  }

  showProgress(progress: Progress | null): void {
    this.progress.hidden = !progress;
    document.body.classList.toggle("playing", Boolean(progress));
    document.body.classList.toggle("night", Boolean(progress?.night));
    if (!progress) return;
    this.round.textContent = `Round ${progress.round} of ${progress.rounds}`;
    this.meter.value = progress.share;
    this.found.textContent = String(progress.found);
  }

  /** With no arguments, takes the warning away. */
  showWarning(...children: Exclude<Child, false | null>[]): void {
    this.warning.replaceChildren(...children);
  }

  showAction(...buttons: HTMLButtonElement[]): void {
    this.action.replaceChildren(...buttons);
  }
}
