/** The server's endpoints. Addresses are relative, so the study works under any sub-path. */

import type {
  Arrival,
  Attempt,
  Closing,
  Consent,
  Outcome,
  Participation,
  Saved,
  TrialAnswer,
  Welcome,
  Withdrawal,
} from "./messages";

/** The query parameters of the page's address. */
export type Link = Arrival["link"];

const TIMEOUT_MS = 20_000;
const TRY_AGAIN = [408, 425, 429];

/** The server understood and said no. Any other error may pass if the request is sent again. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The server answered that it cannot work just now, as when its disk is full. */
export class Unavailable extends Error {}

export const api = {
  arrive: (link: Link) => post<Welcome>("arrive", { link }),
  turnedAway: (link: Link, outcome: Outcome) => post("turned-away", { link, outcome }),
  enrol: (consent: Consent) => post<Welcome>("enrol", consent),
  check: (token: string, attempt: Attempt) => post<Participation>("check", attempt, token),
  begin: (token: string, session: number) => post<Participation>("begin", { session }, token),
  answers: (token: string, answers: TrialAnswer[]) => post<Saved>("answers", { answers }, token),
  errors: (token: string, text: string) => post("errors", { message: storable(text, 1000) }, token),
  finish(token: string, closing: Closing): Promise<Participation> {
    const replies = closing.replies.map((text) => storable(text, 5000));
    return post("finish", { ...closing, replies }, token);
  },
  seen: (token: string) => post("seen", {}, token),
  leave: (token: string) => post("leave", {}, token),
  withdraw(token: string, answers: TrialAnswer[]): Promise<Participation> {
    const clicks = answers.map(({ trial, x, y }) => ({ trial, x, y }));
    return post("withdraw", { clicks } satisfies Withdrawal, token);
  },

  /** A picture as a data: address, which can be drawn without a connection. */
  async picture(address: string): Promise<string> {
    const blob = await (await request(address, {})).blob();
    return new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result as string);
      reader.readAsDataURL(blob);
    });
  },
};

/** How long to wait after some failures in a row: up to 15 s, jittered to spread a crowd out. */
export function backoffMs(failures: number): number {
  return Math.min(15_000, 250 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** Resolves after a wait, or as soon as the browser comes back online. */
export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      removeEventListener("online", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    addEventListener("online", wake);
  });
}

async function post<T>(name: string, body: object, token = ""): Promise<T> {
  const response = await request(`api/${name}`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify(body),
    keepalive: ["answers", "leave", "seen"].includes(name), // these outlive a closing tab
  });
  return response.json();
}

async function request(address: string, options: RequestInit): Promise<Response> {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.ok) return response;
  if (response.status < 500 && !TRY_AGAIN.includes(response.status)) {
    // A 4xx without our text came from a proxy or a hotel's login page, and may not last.
    const { error } = await response.json();
    if (typeof error === "string") throw new Refusal(response.status, error);
  }
  const message = `${address} answered ${response.status}`;
  throw response.status >= 500 ? new Unavailable(message) : new Error(message);
}

/** Text cut to length, without the NULs and half characters that no database takes. */
function storable(text: string, length: number): string {
  return text.slice(0, length).replace(/[\0\p{Surrogate}]/gu, "");
}
