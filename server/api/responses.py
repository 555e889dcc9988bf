"""All that a browser is told: never its condition, a test trial's location, or a score."""

from sqlalchemy import Connection, select

from server.api.messages import CheckQuestion, Ending, Participation, ShownTrial, Stage, StudyInfo
from server.keys import Ticket
from server.participants.links import Recruiter
from server.participants.people import Person, load_person
from server.recruiters.endings import MESSAGES, YOUR_ID, ending
from server.site import Site
from study.settings.recruitment import Outcome
from study.storage.tables import Status, identities, responses, trials
from study.task.schedule import Phase

STAGES: dict[str, Stage] = {
    Status.CONSENTED: "check",
    Status.ACTIVE: "task",
    Status.FINISHED: "closing",
}


def study_info(site: Site, recruiter: str) -> StudyInfo:
    settings, design = site.study.settings, site.study.settings.design
    questions = settings.comprehension.questions
    return StudyInfo(
        title=settings.title,
        contact=settings.contact,
        consent_html=site.consent_html,
        consent_version=site.consent_version,
        min_width=settings.device.min_width,
        min_height=settings.device.min_height,
        check=[CheckQuestion(prompt=q.prompt, options=list(q.options)) for q in questions],
        check_attempts=settings.comprehension.attempts,
        questionnaire=list(settings.questionnaire.questions),
        pays_bonus=settings.payment.max_bonus > 0,
        animals={animal: f"animals/{i}.svg" for i, animal in enumerate(design.animals)},
        colours=dict(zip(design.colours, design.inks, strict=True)),
        trial_count=design.trial_count,
        arena_radius=design.arena_radius,
        hit_radius=design.hit_radius,
        feedback_ms=design.feedback_ms,
        gap_ms=design.gap_ms,
        declined=ending(Outcome.DECLINED, settings.recruitment, recruiter),
        unsuitable_device=ending(Outcome.UNSUITABLE_DEVICE, settings.recruitment, recruiter),
    )


def participation_of(db: Connection, site: Site, participant: str) -> Participation:
    person = load_person(db, participant)
    stage = STAGES.get(person.status, "ended")
    if stage == "closing" and person.questionnaire is not None:
        stage = "ended"
    answered = set(
        db.scalars(select(responses.c.trial).where(responses.c.participant == participant))
    )
    ended = _ending(db, site, person) if stage == "ended" else None
    return Participation(
        participant=participant,
        schedule=person.schedule,
        token=site.keys.make_ticket(Ticket(participant, person.schedule)),
        source=person.source,
        stage=stage,
        check_attempts=person.check_attempts,
        trials=_shown_trials(db, site, participant) if stage == "task" else [],
        next_trial=min(set(range(1, len(answered) + 2)) - answered),
        ending=ended,
        debrief_html=site.debrief_html if ended and ended.outcome is Outcome.COMPLETED else None,
    )


def _shown_trials(db: Connection, site: Site, participant: str) -> list[ShownTrial]:
    every = site.study.settings.design.break_every
    rows = db.execute(
        select(trials).where(trials.c.participant == participant).order_by(trials.c.trial)
    ).all()
    return [
        ShownTrial(
            trial=row.trial,
            round=row.round,
            colour=row.colour,
            animal=row.animal,
            target=[row.target_x, row.target_y] if row.phase == Phase.STUDY else None,
            break_before=row.round != before.round and before.round % every == 0,
        )
        for before, row in zip([rows[0], *rows], rows, strict=False)
    ]


def _ending(db: Connection, site: Site, person: Person) -> Ending:
    known = db.execute(select(identities).where(identities.c.participant == person.id)).one()
    outcome = Outcome.COMPLETED if person.finished_at else Outcome(person.status)
    ended = ending(outcome, site.study.settings.recruitment, known.recruiter, known.recruiter_id)
    if known.recruiter == Recruiter.PLAIN and person.status == Status.FINISHED:
        ended = ended.model_copy(update={"message": ended.message + YOUR_ID.format(person.id)})
    if person.finished_at and person.status == Status.WITHDRAWN:  # they keep their pay
        withdrawn = {"outcome": Outcome.WITHDRAWN, "message": MESSAGES[Outcome.WITHDRAWN]}
        return ended.model_copy(update=withdrawn)
    return ended
