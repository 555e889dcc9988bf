/** The closing questionnaire. What has been typed so far outlasts a reload. */

import { div, el, showCard } from "../dom";
import type { ShownItem } from "../messages";
import type { Journal } from "../saving/journal";
import { readNumber, say } from "../words";
import { type Field, fieldValue, formOf, radio, radioId, requireValue } from "./form";

/** A reply to each item: its text, its number or the chosen option's index, or "" if skipped. */
export async function askQuestionnaire(
  screen: HTMLElement,
  items: ShownItem[],
  journal: Journal,
): Promise<string[]> {
  const [form, submitted] = formOf(
    say("questionnaire.submit"),
    (index, value) => problem(items[index], value),
    ...items.map(drawItem),
  );
  // Drafts go by the whole item, so one that has been edited since starts blank.
  const keys = items.map((item) => JSON.stringify(item));
  const draft = journal.readDraft();
  for (const [index, key] of keys.entries()) {
    if (draft[key]) (form.elements.namedItem(`${index}`) as Field).value = draft[key];
  }
  form.addEventListener("input", () =>
    journal.writeDraft(Object.fromEntries(keys.map((key, i) => [key, fieldValue(form, i)]))),
  );

  const required = items.some((item) => item.required);
  const lead = say(required ? "questionnaire.some_required" : "questionnaire.all_optional");
  const heading = el("h1", {}, say("questionnaire.heading"));
  showCard(screen, "", heading, el("p", { class: "lead" }, lead), form);
  await submitted;
  return items.map(({ type }, index) => {
    const value = fieldValue(form, index);
    return type === "number" && value.trim() ? String(readNumber(value)) : value;
  });
}

function drawItem(item: ShownItem, index: number): HTMLElement {
  const prompt = item.required ? `${item.prompt} *` : item.prompt;
  const field = { name: `${index}`, "aria-required": `${item.required}`, autocomplete: "off" };
  if (item.type === "text") {
    const box = el("textarea", { ...field, rows: "3", maxlength: "5000" });
    return el("label", { class: "question" }, prompt, box);
  }
  if (item.type === "number") {
    // Not type="number", which drops a decimal comma in some browsers, and makes 1,5 into 15.
    const inputmode = item.min !== null && item.min >= 0 ? "decimal" : "text";
    const box = el("input", { ...field, class: "number", dir: "ltr", inputmode, maxlength: "20" });
    return el("label", { class: "question" }, prompt, box);
  }
  return el(
    "fieldset",
    {},
    el("legend", {}, prompt),
    item.type === "scale"
      ? drawScale(item, index)
      : div("", ...item.options.map((option, value) => radio(index, value, option))),
    !item.required && div("aside", radio(index, "", say("questionnaire.no_answer"))),
  );
}

/** A row of points with its ends named below, or a list: a point's column cannot fit a long word. */
function drawScale({ min, max, labels }: ShownItem, index: number): HTMLElement {
  const [low, high] = [min as number, max as number];
  const everyPointLabelled = labels.length > 2;
  const points = Array.from({ length: high - low + 1 }, (_, step) => {
    const number = el("span", { class: "point", dir: "ltr" }, `${low + step}`);
    return radio(index, low + step, number, everyPointLabelled && el("span", {}, labels[step]));
  });
  if (everyPointLabelled) return div("", ...points);
  const ends = labels.map((label, end) =>
    el("label", { for: radioId(index, end ? high : low) }, label),
  );
  return div("", div("scale", ...points), div("scale-ends", ...ends));
}

function problem({ type, required, min, max }: ShownItem, value: string): string {
  if (!value.trim()) return required ? requireValue(value) : "";
  if (type !== "number") return "";
  const number = readNumber(value);
  if (Number.isNaN(number)) return say("forms.not_a_number");
  if (min !== null && number < min) return say("forms.too_low", { min });
  return max !== null && number > max ? say("forms.too_high", { max }) : "";
}
