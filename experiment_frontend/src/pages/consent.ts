import { button, div, pressed, prose, showCard } from "../dom";
import type { StudyInfo } from "../messages";
import { say } from "../words";
import { parade } from "./instructions";
import { contactLine } from "./notices";
import { plan } from "./sessions";

export async function askConsent(screen: HTMLElement, study: StudyInfo): Promise<boolean> {
  const [agree, decline] = [button(say("consent.agree")), button(say("consent.decline"), "quiet")];
  showCard(
    screen,
    "consent",
    parade(study),
    prose(study.consent_html),
    plan(study),
    contactLine(),
    div("buttons", decline, agree),
  );
  return (await pressed(agree, decline)) === agree;
}
