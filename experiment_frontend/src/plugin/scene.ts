/**
 * Drawing a trial. Everything on the island is the same in all directions, because a grid, a cross
 * or a landmark would hint at the axes. Places are percentages, so a resize needs no redrawing.
 */

import { div, el } from "../dom";
import type { StudyInfo } from "../messages";
import { say } from "../words";

/** In arena units: the origin is the centre, and y points up. */
export interface Point {
  x: number;
  y: number;
}

export interface Geometry {
  arena_radius: number;
  hit_radius: number;
}

export interface Cue {
  label: string;
  silhouette: string;
  ink: string;
}

const SPARKS = 7;
/** The widest that the chest's circle is drawn, as a share of the arena's width. */
const WIDEST_TREASURE = 0.2;

/** For feedback only. The score that counts is the server's. */
export function isHit(response: Point, target: Point, geometry: Geometry): boolean {
  return Math.hypot(response.x - target.x, response.y - target.y) <= geometry.hit_radius;
}

export function cueOf(study: StudyInfo, colour: string, animal: string): Cue {
  const label = say("trial.cue", { colour: study.names[colour], animal: study.names[animal] });
  return { label, silhouette: study.animals[animal], ink: study.colours[colour] };
}

export function drawCue(cue: Cue): HTMLElement {
  const shape = div("shape");
  shape.style.setProperty("--silhouette", `url("${cue.silhouette}")`);
  shape.style.setProperty("--ink", cue.ink);
  return el("div", { class: "cue", role: "img", "aria-label": cue.label }, shape);
}

/**
 * An island, and the marks that can be put on it. The radii of the hole and of the chest's circle
 * add up to the hit radius, so the two touch on a hit, and never on a miss.
 */
export class Island {
  readonly arena = div("arena");
  private sand = this.arena.appendChild(div("sand"));

  constructor(readonly geometry: Geometry) {
    const reach = geometry.hit_radius / geometry.arena_radius;
    const treasure = Math.min(reach / 2, WIDEST_TREASURE);
    this.arena.style.setProperty("--treasure", `${100 * treasure}%`);
    this.arena.style.setProperty("--hole", `${100 * (reach - treasure)}%`);
  }

  /** Holes and rings stop at the shore. Treasure stands above it. */
  mark(kind: "aim" | "hole" | "treasure", point: Point): HTMLElement {
    const mark = div(`mark ${kind}`);
    const percent = (units: number) => `${50 + (50 * units) / this.geometry.arena_radius}%`;
    Object.assign(mark.style, { left: percent(point.x), top: percent(-point.y) });
    return (kind === "treasure" ? this.arena : this.sand).appendChild(mark);
  }
}

/** An island with the cue beside it. `data-state` goes from gap to cue, ready and answered. */
export class Scene extends Island {
  readonly element: HTMLElement;
  private caption = el("p", { class: "caption", "aria-live": "polite" });
  private ring?: HTMLElement;

  constructor(
    readonly cue: Cue,
    geometry: Geometry,
    private phase: "study" | "test",
  ) {
    super(geometry);
    const heading = el(
      "p",
      { class: "phase" },
      say(phase === "study" ? "trial.study_heading" : "trial.test_heading"),
    );
    this.element = div("scene", div("signpost", heading, drawCue(cue), this.caption), this.arena);
    this.element.dataset.state = "gap";
    this.element.addEventListener("contextmenu", (event) => event.preventDefault());
    this.arena.tabIndex = 0;
    this.arena.setAttribute("role", "application");
    this.arena.setAttribute("aria-label", say("trial.arena"));
  }

  pointAt({ clientX, clientY }: MouseEvent): Point {
    const box = this.arena.getBoundingClientRect();
    const radius = this.geometry.arena_radius;
    return {
      x: ((2 * (clientX - box.left)) / box.width - 1) * radius,
      y: (1 - (2 * (clientY - box.top)) / box.height) * radius,
    };
  }

  contains(point: Point): boolean {
    return Math.hypot(point.x, point.y) <= this.geometry.arena_radius;
  }

  showCue(): void {
    this.element.dataset.state = "cue";
    this.caption.textContent = say(
      this.phase === "study" ? "trial.study_prompt" : "trial.test_prompt",
    );
  }

  acceptAnswers(): void {
    if (this.element.dataset.state === "cue") this.element.dataset.state = "ready";
  }

  aim(point?: Point): void {
    this.ring?.remove();
    this.ring = point && this.mark("aim", point);
  }

  remindOfArena(): void {
    this.caption.textContent = say("trial.outside");
  }

  showResponse(point: Point): void {
    this.element.dataset.state = "answered";
    this.caption.textContent = this.phase === "test" ? say("trial.noted") : "";
    this.aim();
    this.mark("hole", point);
  }

  showLocation(target: Point, hit: boolean): void {
    this.element.classList.add(hit ? "hit" : "miss");
    this.caption.textContent = say(hit ? "trial.hit" : "trial.miss");
    const treasure = this.mark("treasure", target);
    for (let spark = 0; hit && spark < SPARKS; spark++) {
      treasure.appendChild(div("spark")).style.setProperty("--turn", `${spark / SPARKS}turn`);
    }
  }
}
