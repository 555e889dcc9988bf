/** Building elements. Strings become text, never markup. */

export type Child = Node | string | false | null | undefined;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child): child is Node | string => Boolean(child)));
  return element;
}

export function div(classes: string, ...children: Child[]): HTMLDivElement {
  return el("div", { class: classes }, ...children);
}

export function p(...children: Child[]): HTMLParagraphElement {
  return el("p", {}, ...children);
}

export function button(label: string, kind: "primary" | "quiet" = "primary"): HTMLButtonElement {
  return el("button", { type: "button", class: `button ${kind}` }, label);
}

/** The first of these buttons to be pressed. */
export function pressed(...buttons: HTMLButtonElement[]): Promise<HTMLButtonElement> {
  return new Promise((resolve) => {
    for (const one of buttons) one.addEventListener("click", () => resolve(one));
  });
}

/** A held key or the rest of a double click, meant for one page, must not dismiss the next. */
export function ignoreRepeatedPresses(): void {
  const ignore = (event: Event) => {
    if (!(event.target instanceof Element && event.target.closest(".button"))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", (event) => event.detail > 1 && ignore(event), true);
  addEventListener(
    "keydown",
    (event) => event.repeat && ["Enter", " "].includes(event.key) && ignore(event),
    true,
  );
}

/** The consent or debrief text: the only HTML that the server sends, and it is sanitised there. */
export function prose(html: string): HTMLElement {
  const element = div("prose");
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noreferrer" });
  }
  return element;
}

/** Put a card on the screen in place of whatever was there. */
export function showCard(screen: HTMLElement, kind: string, ...children: Child[]): void {
  const card = el("section", { class: `card ${kind}`, tabindex: "-1" }, ...children);
  screen.replaceChildren(card);
  screen.scrollTop = 0;
  card.focus({ preventScroll: true });
}
