/** What the comprehension check and the questionnaire share. */

import { type Child, div, el } from "../dom";
import { say } from "../words";

export type Field = HTMLInputElement | HTMLTextAreaElement;

export function radio(name: number, value: number | "", ...label: Child[]): HTMLElement {
  const id = radioId(name, value);
  const input = el("input", { type: "radio", id, name: `${name}`, value: `${value}` });
  return el("label", { class: "option" }, input, ...label);
}

export function radioId(name: number, value: number | ""): string {
  return `question-${name}-${value}`;
}

/** Fields are named by their question's index. A radio group with no choice gives "". */
export function fieldValue(form: HTMLFormElement, index: number): string {
  return String(new FormData(form).get(`${index}`) ?? "");
}

/**
 * A form, and a promise of its submission. `problem` says what is wrong with a question's value,
 * or "". The browser's own messages would be in its language, and not in the study's.
 */
export function formOf(
  action: string,
  problem: (index: number, value: string) => string,
  ...content: Child[]
): [HTMLFormElement, Promise<void>] {
  const submit = el("button", { class: "button primary" }, action);
  const form = el("form", { novalidate: "" }, ...content, div("buttons", submit));
  const fields = [...form.querySelectorAll<Field>("input, textarea")];
  const validate = () => {
    for (const field of fields) {
      field.setCustomValidity(problem(+field.name, fieldValue(form, +field.name)));
    }
  };
  form.addEventListener("input", validate);
  // Enter in a field would send the form, with the later questions unseen.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  });
  const submitted = new Promise<void>((resolve) =>
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      validate();
      if (form.reportValidity()) resolve();
    }),
  );
  return [form, submitted];
}

export function requireValue(value: string): string {
  return value.trim() ? "" : say("forms.missing");
}
