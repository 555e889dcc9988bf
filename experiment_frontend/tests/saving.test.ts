import { beforeEach, describe, expect, test, vi } from "vitest";
import { api, Refusal } from "../src/api";
import type { TrialAnswer } from "../src/messages";
import { Journal } from "../src/saving/journal";
import { AnswerQueue } from "../src/saving/queue";

const wait = (ms: number) => vi.advanceTimersByTimeAsync(ms);
const answer = (trial: number, x = 0) => ({ trial, x }) as TrialAnswer;
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

vi.useFakeTimers();

beforeEach(() => {
  vi.clearAllTimers();
  localStorage.clear();
});

/** A queue, and a server for it that `fault` can make fail. */
function connect(fault: (trials: number[]) => unknown = () => {}) {
  const requests: number[][] = [];
  const held = new Set<number>();
  const told = { onFailing: vi.fn(), onRefused: vi.fn(), onGone: vi.fn() };
  const queue = new AnswerQueue(async (answers) => {
    const saved = answers.map(({ trial }) => trial);
    requests.push(saved);
    const error = await fault(saved);
    if (error) throw error;
    for (const trial of saved) held.add(trial);
    return { saved };
  }, told);
  const add = (...trials: number[]) => queue.add(...trials.map((trial) => answer(trial)));
  return { queue, add, requests, held, told };
}

describe("the queue", () => {
  test("backs off while offline, says so, and catches up in small batches", async () => {
    let online = false;
    const { add, requests, held, told } = connect(() => !online && new TypeError("offline"));
    for (const trial of upTo(100)) {
      add(trial);
      await wait(1000);
    }
    expect(requests.length).toBeLessThan(20);
    expect(told.onFailing).toHaveBeenLastCalledWith(true);

    online = true;
    dispatchEvent(new Event("online"));
    await wait(0);
    expect([...held]).toEqual(upTo(100));
    expect(Math.max(...requests.map((trials) => trials.length))).toBe(20);
    expect(told.onFailing).toHaveBeenLastCalledWith(false);
  });

  test("does not worry the participant over one lost request", async () => {
    const errors = [new TypeError("lost")];
    const { add, requests, told } = connect(() => errors.pop());
    add(1);
    await wait(1000);
    expect(requests).toEqual([[1], [1]]);
    expect(told.onFailing).not.toHaveBeenCalledWith(true);
  });

  test("keeps a refused answer and tries it again, without holding up the rest", async () => {
    let culprit = 3;
    const { queue, add, held, told } = connect(
      (trials) => trials.includes(culprit) && new Refusal(400, "no"),
    );
    const drained = vi.fn();
    add(...upTo(6));
    queue.drained().then(drained);
    await wait(60_000);
    add(7);
    await wait(0);
    expect([...held]).toEqual([1, 2, 4, 5, 6, 7]);
    expect(told.onRefused).toHaveBeenCalledExactlyOnceWith(answer(3), expect.any(Refusal));
    expect(told.onFailing).toHaveBeenLastCalledWith(true);
    expect(drained).not.toHaveBeenCalled();

    culprit = 0;
    await wait(15_000);
    expect(held.has(3)).toBe(true);
    expect(drained).toHaveBeenCalled();
  });

  test("stops once the participant has withdrawn", async () => {
    const { add, requests, told } = connect(() => new Refusal(410, "withdrawn"));
    add(1, 2);
    await wait(60_000);
    expect(requests).toHaveLength(1);
    expect(told.onGone).toHaveBeenCalledOnce();
  });

  test.each([1, 2, 3, 4, 5])("loses nothing to a slow, failing server (seed %i)", async (seed) => {
    let state = seed;
    const random = () => {
      state = (state * 48271) % 2147483647;
      return state / 2147483647;
    };
    const { queue, add, held } = connect(async () => {
      await new Promise((resolve) => setTimeout(resolve, 3000 * random()));
      return [new TypeError("lost"), new Refusal(400, "no"), null][Math.floor(3 * random())];
    });
    for (const trial of upTo(350)) {
      add(trial);
      await wait(2000 * random());
    }
    const heldWhenDrained = queue.drained().then(() => held.size);
    await vi.runAllTimersAsync();
    expect(await heldWhenDrained).toBe(350);
  });
});

describe("the journal", () => {
  test("never offers one schedule's answers to another, but erases them with it", () => {
    new Journal("p", "lost").add(answer(1));
    const journal = new Journal("p", "new");
    expect(journal.all()).toEqual([]);
    journal.erase();
    expect(localStorage.length).toBe(0);
  });

  test("is read by the next page load, for its own participant only", () => {
    for (const trial of [10, 2]) new Journal("p1", "s").add(answer(trial));
    new Journal("p12", "s").add(answer(5));
    expect(new Journal("p1", "s").all()).toEqual([answer(2), answer(10)]);
    new Journal("p1", "s").erase();
    expect(Object.keys(localStorage)).toEqual(["curriculab-1/p12/s/5"]);
  });

  test("lets the first tab's answer stand", () => {
    const [first, second] = [new Journal("p", "s"), new Journal("p", "s")];
    first.add(answer(1, 0.5));
    expect(second.add(answer(1, -2))).toEqual(answer(1, 0.5));
  });

  test("works from memory when storage is full", () => {
    vi.spyOn(Storage.prototype, "setItem").mockImplementation(() => {
      throw new DOMException("full", "QuotaExceededError");
    });
    const journal = new Journal("p", "s");
    journal.add(answer(1));
    expect(journal.all()).toEqual([answer(1)]);
  });

  test("reads past a damaged entry", () => {
    localStorage.setItem("curriculab-1/p/1", "{");
    new Journal("p", "s").add(answer(2));
    expect(new Journal("p", "s").all()).toEqual([answer(2)]);
  });
});

describe("a reply", () => {
  test.each([
    ["our own 400", 400, '{"error": "no"}', true],
    ["a 429", 429, '{"error": "slow down"}', false],
    ["a 503", 503, '{"error": "database"}', false],
    ["a proxy's 404", 404, "<html>", false],
    ["a hotel's login page", 200, "<html>", false],
  ])("that is %s acknowledges nothing", async (_, status, body, refusal) => {
    vi.stubGlobal("fetch", async () => new Response(body, { status }));
    const error = await api.answers("token", [answer(1)]).catch((error) => error);
    expect(error.message).toBeTruthy();
    expect(error instanceof Refusal).toBe(refusal);
  });
});
