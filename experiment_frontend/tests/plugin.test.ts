import { initJsPsych } from "jspsych";
import { beforeEach, expect, test, vi } from "vitest";
import { TreasureHuntPlugin } from "../src/plugin";

const CUE = { type: TreasureHuntPlugin, label: "blue cat", silhouette: "cat.svg", ink: "#0000ff" };
const GAP_AND_FRAME = 400 + 16;

const find = (selector: string) => document.querySelector(selector) as HTMLElement;
const wait = (ms: number) => vi.advanceTimersByTimeAsync(ms);

vi.useFakeTimers();

beforeEach(async () => {
  await wait(1000);
  dispatchEvent(new Event("focus"));
  // An arena of 700 pixels, so 100 to the unit, with its centre at (450, 400).
  const box = { left: 100, top: 50, width: 700, height: 700 } as DOMRect;
  vi.spyOn(Element.prototype, "getBoundingClientRect").mockReturnValue(box);
  vi.stubGlobal("requestAnimationFrame", (paint: FrameRequestCallback) =>
    setTimeout(() => paint(performance.now()), 16),
  );
});

/** Starts trials, and returns at the first cue's onset. */
async function start(...trials: object[]) {
  document.body.replaceChildren();
  const saved = vi.fn();
  initJsPsych().run(trials.map((trial) => ({ ...CUE, on_response: saved, ...trial })));
  await wait(GAP_AND_FRAME);
  return saved;
}

async function fire(type: string, fields: object) {
  const event = Object.assign(new Event(type, { bubbles: true }), fields);
  Object.defineProperty(event, "timeStamp", { value: performance.now() });
  find(".arena").dispatchEvent(event);
  await wait(0);
}

function press(clientX: number, clientY: number, fields = {}) {
  const mouse = { button: 0, isPrimary: true, pointerType: "mouse" };
  return fire("pointerdown", { clientX, clientY, ...mouse, ...fields });
}

test("a click is recorded in arena units with y up, and timed from the cue's frame", async () => {
  const saved = await start({});
  await wait(730);
  await press(550, 200);
  expect(saved).toHaveBeenCalledOnce();
  const [data] = saved.mock.calls[0];
  expect(data).toMatchObject({ rt_ms: 730, pointer: "mouse", focus_lost: false, pixel_ratio: 1 });
  expect([data.x, data.y]).toEqual([expect.closeTo(1, 3), expect.closeTo(2, 3)]);
});

test("the answer is handed over before the location appears, for feedback_ms", async () => {
  let shownWhenSaved: unknown = "not saved";
  const on_response = () => {
    shownWhenSaved = find(".treasure");
  };
  await start({ target: { x: 1.75, y: -1.75 }, on_response });
  await wait(500);
  await press(450, 400);
  expect(shownWhenSaved).toBeNull();
  await wait(1499);
  expect([find(".treasure").style.left, find(".treasure").style.top]).toEqual(["75%", "75%"]);
  await wait(1);
  expect(find(".treasure")).toBeNull();
});

test.each([
  [66, "trial.hit"],
  [67, "trial.miss"],
])("a click %i pixels from the location is told: %s", async (pixels, caption) => {
  await start({ target: { x: 0, y: 0 } });
  await wait(500);
  await press(450 + pixels, 400);
  expect(find(".caption").textContent).toBe(caption);
});

test("a test trial shows the response and no location", async () => {
  await start({});
  await wait(500);
  await press(450, 400);
  expect(find(".hole")).not.toBeNull();
  expect(find(".treasure")).toBeNull();
});

test.each([
  ["in a corner outside the round arena", 500, 120, {}],
  ["too soon after the cue", 149, 400, {}],
  ["of the right button", 500, 400, { button: 2 }],
  ["of a second finger", 500, 400, { isPrimary: false, pointerType: "touch" }],
])("a press %s is no answer", async (_, ms, pixel, fields) => {
  const saved = await start({});
  await wait(ms);
  await press(pixel, pixel, fields);
  expect(saved).not.toHaveBeenCalled();
  await wait(10);
  await press(500, 300);
  expect(saved).toHaveBeenCalledOnce();
});

test("clicking on and on in one place answers one trial; a fresh click there counts", async () => {
  const saved = await start({ feedback_ms: 0 }, { gap_ms: 0 });
  for (let click = 0; click < 8; click++) {
    await wait(250);
    await press(500 + (click % 2), 300);
  }
  expect(saved).toHaveBeenCalledOnce();
  await wait(501);
  await press(500, 300);
  expect(saved).toHaveBeenCalledTimes(2);
});

test("the keyboard answers only after aiming, and cannot leave the arena", async () => {
  const saved = await start({});
  await wait(500);
  await fire("keydown", { key: "Enter" });
  for (let step = 0; step < 40; step++) await fire("keydown", { key: "ArrowUp" });
  await fire("keydown", { key: "Enter", repeat: true });
  expect(saved).not.toHaveBeenCalled();
  await fire("keydown", { key: "Enter" });
  expect(saved.mock.calls[0][0]).toMatchObject({
    x: 0,
    y: expect.closeTo(3.45),
    pointer: "keyboard",
  });
});

test("time in another window marks the trials that it touches, and no others", async () => {
  const saved = await start({}, {}, {});
  await wait(500);
  await press(300, 300);
  dispatchEvent(new Event("blur")); // during feedback, and on into the second trial
  for (const pixel of [400, 500]) {
    await wait(3000);
    await press(pixel, pixel);
  }
  expect(saved.mock.calls.map(([data]) => data.focus_lost)).toEqual([false, true, false]);
});

test("a dialog that is still open from the last feedback marks the trial beneath it", async () => {
  const saved = await start({}, {}, {});
  const dialog = document.createElement("dialog");
  for (const pixel of [300, 400, 500]) {
    await wait(3000);
    dialog.remove();
    await press(pixel, pixel);
    if (pixel === 300) document.body.appendChild(dialog).setAttribute("open", "");
  }
  expect(saved.mock.calls.map(([data]) => data.interrupted)).toEqual([false, true, false]);
});

test.each(["data-only", "visual"] as const)("%s simulation gives every field", async (mode) => {
  const jsPsych = initJsPsych();
  const chosen = { ...CUE, simulation_options: { data: { x: 1, y: -2, rt_ms: 650 } } };
  const done = jsPsych.simulate([chosen, ...Array(20).fill(CUE)], mode);
  await vi.runAllTimersAsync();
  await done;
  const rows = jsPsych.data.get().values();
  expect(rows).toHaveLength(21);
  expect(rows[0]).toMatchObject({ x: 1, y: -2, rt_ms: 650 });
  for (const row of rows) {
    expect(Object.keys(row)).toEqual(
      expect.arrayContaining(Object.keys(TreasureHuntPlugin.info.data)),
    );
    expect(Math.hypot(row.x, row.y)).toBeLessThanOrEqual(3.5);
  }
});
