/**
 * @title Treasure hunt
 * @description The task that curriculab's participants play.
 * @version 1.0.0
 */

import "../styles/base.css";
import "../styles/frame.css";
import "../styles/pages.css";
import "../styles/instructions.css";
import "../styles/forms.css";
import "../styles/game.css";
import "../styles/filler.css";
import "../styles/media.css";

import { Refusal } from "./api";
import { ignoreRepeatedPresses } from "./dom";
import { browserIsRecent } from "./pages/device";
import { Frame } from "./pages/frame";
import { showStop } from "./pages/notices";
import { visit } from "./visit";
import { say, useWords } from "./words";

/** Called by jspsych-builder, which would put any returned data on the screen. */
export async function run(): Promise<void> {
  useWords(JSON.parse(document.body.dataset.words as string));
  ignoreRepeatedPresses();
  const frame = new Frame();
  const stop = (heading: string, text: string) =>
    showStop(frame.newScreen(), say(heading), text, say("stopped.again"));

  if (!browserIsRecent()) {
    return stop("device.old_heading", say("device.old"));
  }
  // A page that Back brings out of the browser's cache knows nothing of what has happened since.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  try {
    // A recruiter may append its parameters after a second "?".
    const query = new URLSearchParams(location.search.replaceAll("?", "&"));
    await visit(frame, Object.fromEntries(query));
  } catch (error) {
    if (error instanceof Refusal) return stop("stopped.refused_heading", error.message);
    stop("stopped.error_heading", say("stopped.error"));
    reportError(error);
  }
}
