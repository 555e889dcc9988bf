/** What the browser and the server say to each other. `server/api/messages.py` explains each field. */

// From the browser.

export type Link = Record<string, string>;

export interface DeviceReport {
  user_agent: string;
  width: number;
  height: number;
  pixel_ratio: number;
  touch: boolean;
  automated: boolean;
}

export interface Consent {
  link: Link;
  consent_version: string;
  device: DeviceReport;
}

export interface Attempt {
  attempt: number;
  choices: number[];
}

export interface TrialAnswer {
  trial: number;
  x: number;
  y: number;
  rt_ms: number;
  pointer: "mouse" | "touch" | "pen" | "keyboard";
  focus_lost: boolean;
  viewport_width: number;
  viewport_height: number;
  pixel_ratio: number;
}

export interface Closing {
  replies: string[];
  questionnaire_version: string;
}

export interface AnswerFile {
  format: "curriculab-answers-1";
  token: string;
  answers: TrialAnswer[];
}

// From the server.

export type Outcome =
  "completed" | "declined" | "unsuitable_device" | "failed_check" | "withdrawn" | "full" | "paused";

export interface Ending {
  outcome: Outcome;
  message: string;
  code: string | null;
  redirect: string | null;
  finished: boolean;
  found: number | null;
  bonus_cents: number;
}

export interface CheckQuestion {
  prompt: string;
  options: string[];
}

export interface ShownItem {
  prompt: string;
  type: "text" | "choice" | "scale" | "number";
  required: boolean;
  options: string[];
  min: number | null;
  max: number | null;
  labels: string[];
}

export interface StudyInfo {
  words: Record<string, string>;
  consent_html: string;
  consent_version: string;
  min_width: number;
  min_height: number;
  check: CheckQuestion[];
  check_attempts: number;
  questionnaire: ShownItem[];
  questionnaire_version: string;
  currency: string;
  max_bonus_cents: number;
  animals: Record<string, string>;
  colours: Record<string, string>;
  names: Record<string, string>;
  trial_count: number;
  arena_radius: number;
  hit_radius: number;
  feedback_ms: number;
  gap_ms: number;
  declined: Ending;
  unsuitable_device: Ending;
}

export interface ShownTrial {
  trial: number;
  round: number;
  colour: string;
  animal: string;
  target: [number, number] | null;
  break_before: boolean;
}

export interface Participation {
  participant: string;
  schedule: string;
  token: string;
  source: "human" | "simulated" | "preview";
  condition: string | null;
  stage: "check" | "task" | "closing" | "ended";
  check_attempts: number;
  trials: ShownTrial[];
  next_trial: number;
  found: number[];
  pays_part: boolean;
  ending: Ending | null;
  debrief_html: string | null;
}

export interface Welcome {
  study: StudyInfo;
  run: Participation | null;
  closed: Ending | null;
}

export interface Saved {
  saved: number[];
}
