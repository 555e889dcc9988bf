import { beforeEach, describe, expect, test, vi } from "vitest";
import { Unavailable } from "../src/api";
import { button, ignoreRepeatedPresses } from "../src/dom";
import type { Ending, Participation, ShownItem, StudyInfo } from "../src/messages";
import { type EndingOptions, showEnding } from "../src/pages/ending";
import { retry } from "../src/pages/notices";
import { askQuestionnaire } from "../src/pages/questionnaire";
import { payTerms } from "../src/pages/withdrawal";
import { Journal } from "../src/saving/journal";
import { readNumber, useWords } from "../src/words";

const find = <E extends HTMLElement>(selector: string) => document.querySelector(selector) as E;
const wait = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const screen = document.body;

vi.useFakeTimers();

beforeEach(() => {
  vi.clearAllTimers();
  localStorage.clear();
  useWords({ "page.language": "en", "ending.countdown": "in {seconds}" });
});

describe("the ending", () => {
  const FINISHED = { outcome: "completed", redirect: "#credit", finished: true, found: 3 };
  const BY_PERSONAL_LINK = { session: 2, opens_at: 0, closes_at: 60, link: "?come_back=key" };

  function show(options: EndingOptions, changes = {}) {
    showEnding(screen, {} as StudyInfo, { ...FINISHED, ...changes } as Ending, options);
    return vi.spyOn(find("a"), "click").mockImplementation(() => {});
  }

  test("hands in above the debrief, after a visible pause that allows for reading it", async () => {
    const handedIn = show({ automatic: true, debriefHtml: "x".repeat(400) });
    expect(find("a, .debrief").tagName).toBe("A");
    await wait(29_000);
    expect(find(".countdown span").textContent).toBe("in 1");
    expect(handedIn).not.toHaveBeenCalled();
    await wait(60_000);
    expect(handedIn).toHaveBeenCalledOnce();
  });

  test.each([
    ["Stay", () => find(".countdown button").click()],
    ["the Withdraw dialog", () => screen.insertAdjacentHTML("beforeend", "<dialog open>")],
  ])("stays after %s", async (_, cancel) => {
    const handedIn = show({ automatic: true });
    await wait(9000);
    cancel();
    await wait(60_000);
    expect(handedIn).not.toHaveBeenCalled();
    expect(find(".countdown")).toBeNull();
  });

  test.each([
    ["comes back to it", {}, {}],
    ["has a personal link to save", { automatic: true }, { next_session: BY_PERSONAL_LINK }],
    ["did not finish", { automatic: true }, { outcome: "failed_check", finished: false }],
  ])("never hands in for somebody who %s", async (_, options, changes) => {
    const handedIn = show(options, changes);
    await wait(100_000);
    expect(handedIn).not.toHaveBeenCalled();
  });
});

test.each([
  ["check", true, "withdrawal.no_pay"],
  ["task", true, "withdrawal.part_pay"],
  ["task", false, "withdrawal.no_pay"],
  ["closing", true, "withdrawal.keeps_pay"],
])("withdrawing in %s (part pay %s) warns: %s", (stage, pays_part, key) => {
  expect(payTerms({ stage, pays_part, ending: null } as Participation)[0]).toBe(key);
});

test.each([
  ["en", " 23 ", 23],
  ["en", "1,5", 1.5],
  ["en", "1.750", 1.75],
  ["en", "1,750", NaN],
  ["de", "1,750", 1.75],
  ["de", "1.750", NaN],
  ["ja", "２３", 23],
  ["ar", "٢٥", 25],
  ["ar", "١٫٧٥٠", 1.75],
  ["ar", "١،٥", 1.5],
  ["ar", "١٬٧٥٠", NaN],
  ["fa", "۲۵", 25],
  ["he", "\u200e-3\u200f", -3],
  ["en", "-.5", -0.5],
  ["en", "1e3", NaN],
  ["en", "twenty", NaN],
])("in %s, '%s' is the number %d", (language, typed, number) => {
  useWords({ "page.language": language });
  expect(readNumber(typed)).toBe(number);
});

test.each(["arab", "arabext", "beng", "deva", "mathmono", "mymr", "tamldec", "thai"])(
  "every digit of the numbering system %s is read",
  (system) => {
    const typed = (9876543210).toLocaleString(`en-u-nu-${system}`, { useGrouping: false });
    expect(typed).not.toMatch(/\d/);
    expect(readNumber(typed)).toBe(9876543210);
  },
);

test("a draft returns only to its own question, and goes when the participant ends", async () => {
  const item = (prompt: string) => ({ prompt, type: "text" }) as ShownItem;
  const journal = new Journal("p", "s");
  askQuestionnaire(screen, [item("Why?"), item("How?")], journal);
  find<HTMLTextAreaElement>("textarea").value = "Because";
  find("textarea").dispatchEvent(new Event("input", { bubbles: true }));

  const replies = askQuestionnaire(screen, [item("When?"), item("Why?")], new Journal("p", "s"));
  find("button").click();
  expect(await replies).toEqual(["", "Because"]);
  journal.erase();
  expect(localStorage.length).toBe(0);
});

test("the rest of a double click presses no button", () => {
  ignoreRepeatedPresses();
  const next = screen.appendChild(button("Next"));
  next.onclick = vi.fn();
  for (const detail of [1, 2, 3]) next.dispatchEvent(new MouseEvent("click", { detail }));
  expect(next.onclick).toHaveBeenCalledOnce();
});

test("a server that cannot save is not blamed on the connection, and is waited for", async () => {
  let working = false;
  const done = retry(screen, async () => working || Promise.reject(new Unavailable()));
  await wait(5000);
  expect(find("h1").textContent).toBe("waiting.unavailable_heading");
  working = true;
  await wait(15_000);
  expect(await done).toBe(true);
});
