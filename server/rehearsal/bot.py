"""One simulated participant's visit, over a connection that can be made to fail."""

import time
from dataclasses import dataclass, field
from random import Random
from threading import Event

import httpx
from pydantic_core import to_jsonable_python

from server.api import messages
from server.rehearsal.behaviour import SimulatedLearner
from study.errors import UserError
from study.settings.screening import Question

RETRY_SECONDS = 60
"""How long a request is tried again before the rehearsal gives up."""

DEVICE = messages.DeviceReport(
    user_agent="simulated", width=1280, height=720, pixel_ratio=1, touch=False, automated=False
)


@dataclass
class Visit:
    """A bot's own record, to check the database against."""

    participant: str
    acknowledged: list[messages.TrialAnswer] = field(default_factory=list)
    finished: bool = False
    """Whether it finished its first session."""
    missed_a_session: bool = False


@dataclass
class RetryingClient:
    """Sends each request until it is answered, as a browser does."""

    http: httpx.Client
    faults: float
    """The share of requests that are dropped, lose their reply, or arrive twice."""
    rng: Random
    stopped: Event

    def send(self, address: str, **fields: object) -> bytes:
        give_up, cause = time.monotonic() + RETRY_SECONDS, "the rehearsal was stopped"
        while time.monotonic() < give_up and not self.stopped.is_set():
            fault = self.rng.random() < self.faults and self.rng.choice(["drop", "lose", "double"])
            if fault == "drop":
                continue
            try:
                for _ in range(2 if fault == "double" else 1):
                    reply = self.http.post(f"api/{address}", json=to_jsonable_python(fields))
            except httpx.TransportError as error:
                cause = str(error)
            else:
                cause = f"{reply.status_code} {reply.text:.200}"
                if fault == "lose":
                    continue
                if reply.is_success:
                    return reply.content
                if not reply.is_server_error:
                    break
            self.stopped.wait(self.rng.uniform(0.1, 1))
        raise UserError(f"{self.http.base_url}api/{address} failed: {cause}")


def visit(
    client: RetryingClient,
    key: str,
    check: list[Question],
    drops_out: bool,
    rng: Random,
    no_return: float = 0,
) -> Visit:
    """Take the study. Of the study file, a bot knows only the comprehension check's answers.

    It may drop out of the first session, and stays away from each later one with the chance
    `no_return`.
    """
    link = {"rehearsal": key}
    info = messages.Welcome.model_validate_json(client.send("arrive", link=link)).study
    consent = {"consent_version": info.consent_version, "device": DEVICE}
    run = messages.Welcome.model_validate_json(client.send("enrol", link=link, **consent)).run
    assert run, "a rehearsal is never full or paused"
    client.http.headers["Authorization"] = f"Bearer {run.token}"
    right = [question.options.index(question.answer) for question in check]
    run = messages.Participation.model_validate_json(client.send("check", attempt=1, choices=right))
    if run.stage != "task":
        raise UserError("The server's comprehension check differs from this study file's.")
    client.http.headers["Authorization"] = f"Bearer {run.token}"

    record, learner = Visit(run.participant), SimulatedLearner(info.arena_radius, rng)
    if drops_out:
        record.acknowledged += _play(client, learner, run.trials[: rng.randrange(len(run.trials))])
        client.send("leave")
        return record
    for number, session in enumerate(info.sessions, 1):
        if session.after_hours:
            if rng.random() < no_return:
                record.missed_a_session = True
                break
            learner.wait(session.after_hours[0])
            client.send("arrive", link=link)
            run = messages.Participation.model_validate_json(client.send("begin", session=number))
        record.acknowledged += _play(client, learner, run.trials)
        asked = info.questionnaire if number == len(info.sessions) else []
        client.send("finish", replies=[_reply(item) for item in asked])
        client.send("seen")
        record.finished = True
    return record


def _play(
    client: RetryingClient, learner: SimulatedLearner, trials: list[messages.ShownTrial]
) -> list[messages.TrialAnswer]:
    acknowledged: list[messages.TrialAnswer] = []
    queue: list[messages.TrialAnswer] = []
    for trial in trials:
        queue.append(play_trial(learner, trial))
        # Answers pile up while a request is under way, so they travel a few at a time.
        if client.rng.random() < 0.25 or len(queue) == messages.MAX_BATCH or trial is trials[-1]:
            client.send("answers", answers=queue)
            acknowledged += queue
            queue = []
    return acknowledged


def play_trial(learner: SimulatedLearner, trial: messages.ShownTrial) -> messages.TrialAnswer:
    """Do the trial, and any filler before it, without waiting."""
    answered, correct = learner.do_filler(trial.pause_s) if trial.pause_s else (None, None)
    cue = trial.colour, trial.animal
    click = learner.answer(cue)
    if trial.target:
        learner.learn(cue, complex(*trial.target))
    return messages.TrialAnswer(
        trial=trial.trial,
        x=round(click.real, 4),
        y=round(click.imag, 4),
        rt_ms=round(learner.reaction_time_ms(), 1),
        pointer="mouse",
        focus_lost=False,
        viewport_width=DEVICE.width,
        viewport_height=DEVICE.height,
        pixel_ratio=DEVICE.pixel_ratio,
        interrupted=False,
        filler_ms=1000.0 * trial.pause_s or None,
        filler_answered=answered,
        filler_correct=correct,
    )


def _reply(item: messages.ShownItem) -> str:
    """Nothing unless it is required, and then the first answer that fits."""
    if not item.required:
        return ""
    if item.type == "text":
        return "simulated"
    bound = next((end for end in (item.min, item.max) if end is not None), 0.0)
    return repr(bound).removesuffix(".0")
