/** What surrounds every page: a bar of fixed height, so that nothing in it can move the arena. */

import { div, el } from "../dom";
import type { Participation } from "../messages";
import { say } from "../words";

export interface Progress {
  share: number;
  round: number;
  rounds: number;
  found: number;
  /** Test phases are played under a darker sky. The cue and the island look the same. */
  night: boolean;
}

export class Frame {
  private title = div("title", document.title);
  private badge = div("badge");
  private round = div("round");
  private meter = el("progress", { max: "1", "aria-label": say("page.progress") });
  private found = el("div", { class: "found", title: say("page.found") });
  private progress = div("progress", this.round, this.meter, this.found);
  private warning = el("div", { class: "warning", role: "alert" });
  private participant = div("participant");
  private action = div("action");
  private screen = el("main");

  constructor() {
    const status = div("status", this.title, this.badge, this.progress, this.warning);
    document.body.append(el("header", {}, status, this.participant, this.action), this.screen);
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

  /** Their id, to quote when they write, and whether this is a preview or a rehearsal. */
  showParticipant({ participant, source, condition }: Participation): void {
    const preview = condition ? say("page.preview_of", { condition }) : say("page.preview");
    this.badge.textContent = { human: "", preview, simulated: say("page.simulated") }[source];
    this.participant.textContent = say("page.participant", { id: participant });
  }

  /** Give the keyboard back to the page, as after a dialog. */
  focusScreen(): void {
    const target = ".scene .arena, .game .button, .card[tabindex]";
    this.screen.querySelector<HTMLElement>(target)?.focus({ preventScroll: true });
  }

  showProgress(progress: Progress | null): void {
    this.progress.hidden = !progress;
    document.body.classList.toggle("playing", Boolean(progress));
    document.body.classList.toggle("night", Boolean(progress?.night));
    if (!progress) return;
    this.round.textContent = say("page.round", { round: progress.round, rounds: progress.rounds });
    this.meter.value = progress.share;
    this.found.textContent = String(progress.found);
  }

  /** With no arguments, takes the warning away. */
  showWarning(...children: Node[]): void {
    this.warning.replaceChildren(...children);
  }

  showAction(...buttons: HTMLButtonElement[]): void {
    this.action.replaceChildren(...buttons);
  }
}
