import { initJsPsych } from "jspsych";
import { beforeEach, expect, test, vi } from "vitest";
import type { StudyInfo } from "../src/messages";
import { instructions } from "../src/pages/instructions";
import { FillerPlugin } from "../src/plugin/filler";
import { Journal } from "../src/saving/journal";

const wait = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const choices = () => [...document.querySelectorAll<HTMLElement>(".choice")];
const key = (name: string, repeat = false) =>
  dispatchEvent(new KeyboardEvent("keydown", { key: name, repeat }));

vi.useFakeTimers();

beforeEach(() => localStorage.clear());

/** Loads the page afresh, in a filler of ten seconds. Returns a way to read its data. */
async function load(duration_ms = 10_000) {
  const now = Date.now();
  vi.clearAllTimers();
  vi.setSystemTime(now);
  document.body.replaceChildren();
  const [jsPsych, journal] = [initJsPsych(), new Journal("p", "s")];
  const on_progress = journal.keepFiller.bind(journal, 7);
  jsPsych.run([{ type: FillerPlugin, duration_ms, so_far: journal.fillerBefore(7), on_progress }]);
  await wait(0);
  return () => jsPsych.data.get().values()[0];
}

function rightPlace(): number {
  const [first, second] = String(document.querySelector(".sum")?.textContent).split("+");
  return choices().findIndex((choice) => Number(choice.textContent) === +first + +second);
}

test("counts answers by click and by key, once for each sum, and ends on time", async () => {
  const data = await load();
  const right = choices()[rightPlace()];
  right.click();
  right.click();
  await wait(1000);
  key("ArrowLeft", true);
  key(["ArrowDown", "ArrowRight", "ArrowLeft"][rightPlace()]);
  await wait(1000);
  key(["ArrowLeft", "ArrowDown", "ArrowRight"][rightPlace()]);
  await wait(7999);
  expect(data()).toBeUndefined();
  await wait(1);
  expect(data()).toMatchObject({ filler_ms: 10_000, filler_answered: 3, filler_correct: 2 });
});

test.each([
  ["a reload", 1000, 5000, 10_000],
  ["an absence that outlasts it", 60_000, 0, 64_000],
  ["the clock being put back", -60_000, 10_000, 0],
])("after %s it keeps its count, and ends when it should", async (_, away, left, filler_ms) => {
  await load();
  choices()[rightPlace()].click();
  await wait(4000);
  vi.setSystemTime(Date.now() + away);
  const data = await load();
  if (left > 0) {
    await wait(left - 1);
    expect(data()).toBeUndefined();
    await wait(1);
  }
  expect(data()).toMatchObject({ filler_ms, filler_answered: 1, filler_correct: 1 });
});

test("takes no answer under a dialog, or in its last moment", async () => {
  const data = await load();
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("open", "");
  key("ArrowLeft");
  dialog.remove();
  await wait(9700);
  key("ArrowLeft");
  await wait(300);
  expect(data().filler_answered).toBe(0);
});

test("the right answer is in each place equally often", async () => {
  let state = 1;
  vi.spyOn(Math, "random").mockImplementation(() => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  });
  await load(200_000);
  const counts = [0, 0, 0];
  for (let sum = 0; sum < 600; sum++) {
    counts[rightPlace()] += 1;
    key("ArrowLeft");
    await wait(250);
  }
  for (const count of counts) expect(Math.abs(count - 200)).toBeLessThan(40);
});

test("a filler belongs to one trial of one schedule, and is erased with the answers", async () => {
  await load();
  expect(new Journal("p", "s").fillerBefore(8)).toBeNull();
  expect(new Journal("p", "other").fillerBefore(7)).toBeNull();
  new Journal("p", "s").erase();
  expect(localStorage.length).toBe(0);
});

test.each([
  ["unseen", 0, 0, "test bonus"],
  ["seen", 0, 0, "test_all_seen bonus"],
  ["none", 0, 0, "bonus_no_tests"],
  ["unseen", 60, 0, "test filler_pause filler bonus"],
  ["none", 0, 5, "filler_load filler bonus_no_tests"],
])(
  "with %s tests, a pause of %i and a load of %i, they tell of: %s",
  (tests, pause_s, load, told) => {
    const study = { tests, pause_s, max_bonus_cents: 100, currency: "GBP" } as StudyInfo;
    const keys = String(instructions(study, load).textContent).split(/ ?instructions\.|3 \+ 4/);
    const varying = keys.filter((key) => /^(test|filler|bonus)(?!_heading)/.test(key));
    expect(varying.join(" ")).toBe(told);
  },
);
