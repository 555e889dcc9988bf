"""All that a participant's browser is told: never their condition or a test trial's location."""

from sqlalchemy import Connection, select

from server.api.messages import (
    CheckQuestion,
    Ending,
    NextSession,
    Participation,
    SessionInfo,
    ShownItem,
    ShownTrial,
    StudyInfo,
)
from server.keys import Ticket
from server.participants.instructions import check_questions, kind_of_tests
from server.participants.links import LIST_EACH_SESSION, Recruiter, personal_query
from server.participants.people import Person, load_person
from server.participants.position import Position, position_of, recruiter_of
from server.participants.sessions import Attendance, LaterSession
from server.payments.earnings import pays_part
from server.payments.promises import offer_version, promised_to
from server.recruiters.endings import participant_ending, visitor_ending
from server.site import Site
from server.words import Words
from study.settings import Settings
from study.settings.design import Design
from study.settings.questionnaire import Item
from study.settings.recruitment import Outcome, Payment
from study.storage.tables import Source, Status, responses, trials
from study.task.schedule import Phase


def study_info(site: Site, recruiter: str, promised: Payment, session: int = 1) -> StudyInfo:
    settings, design = site.study.settings, site.study.settings.design
    shown = site.words.translate
    return StudyInfo(
        words=site.words.texts,
        consent_html=site.consent_html,
        consent_version=offer_version(site),
        min_width=settings.device.min_width,
        min_height=settings.device.min_height,
        check=[
            CheckQuestion(prompt=shown(question.prompt), options=[*map(shown, question.options)])
            for question in check_questions(settings)
        ],
        check_attempts=settings.comprehension.attempts,
        questionnaire=[_shown_item(item, site.words) for item in settings.questionnaire.questions],
        questionnaire_version=settings.questionnaire.version,
        currency=settings.payment.currency,
        sessions=[_session_info(settings, n, promised, recruiter) for n in design.sessions],
        max_bonus_cents=promised.of_session(session).max_bonus_cents,
        animals=site.picture_addresses,
        colours=dict(zip(design.colours, design.inks, strict=True)),
        names={name: shown(name) for name in design.colours + design.animals},
        trial_count=design.trials_in(session),
        tests=kind_of_tests(design),
        pause_s=sum(stage.pause_s for stage in design.stages_in(session)),
        arena_radius=design.arena_radius,
        hit_radius=design.hit_radius,
        feedback_ms=design.feedback_ms,
        gap_ms=design.gap_ms,
        declined=visitor_ending(site, Outcome.DECLINED, recruiter),
        unsuitable_device=visitor_ending(site, Outcome.UNSUITABLE_DEVICE, recruiter),
    )


def _session_info(
    settings: Settings, session: int, promised: Payment, recruiter: str
) -> SessionInfo:
    pay = promised.of_session(session)
    return SessionInfo(
        after_hours=settings.design.stages_in(session)[0].after_hours,
        minutes=settings.advertised_minutes(session),
        base_cents=0 if recruiter == Recruiter.SONA else pay.base_cents,
        max_bonus_cents=pay.max_bonus_cents,
    )


def participation_of(
    db: Connection, site: Site, participant: str, *, came_back: bool = False
) -> Participation:
    """`came_back` is whether they followed their personal link."""
    person = load_person(db, participant)
    position = position_of(db, person)
    stage, session = position.stage, position.session
    answered = db.execute(
        select(responses.c.trial, responses.c.correct, trials.c.phase)
        .select_from(responses.join(trials))
        .where(responses.c.participant == participant)
    ).all()
    ended = _ending(db, site, person, position, came_back) if stage == "ended" else None
    design = site.study.settings.design
    curriculum = design.definitions.get(person.curriculum)
    promised = promised_to(db, site.study.settings.payment, participant).of_session(session)
    named = person.source == Source.PREVIEW and person.curriculum
    return Participation(
        participant=participant,
        schedule=person.schedule,
        token=site.keys.make_ticket(Ticket(participant, person.schedule)),
        source=person.source,
        condition=f"{person.curriculum}, {person.rotation}" if named else None,
        session=session,
        stage=stage,
        check_attempts=person.check_attempts,
        trials=shown_trials(db, design, participant, session) if stage == "task" else [],
        distract_s=curriculum.distract_s if curriculum else 0,
        next_trial=min(set(range(1, len(answered) + 2)) - {row.trial for row in answered}),
        found=sorted(row.trial for row in answered if row.correct and row.phase == Phase.STUDY),
        pays_part=pays_part(promised, recruiter_of(db, participant)),
        ending=ended,
        debrief_html=site.debrief_html if _is_debriefed(design, person, position) else None,
    )


def _ending(db: Connection, site: Site, person: Person, at: Position, came_back: bool) -> Ending:
    if not at.upcoming:
        return participant_ending(db, site, person, at.session)
    recruiter = recruiter_of(db, person.id)
    too_early = came_back and at.upcoming.attendance == Attendance.WAITING
    if at.saw_ending and (at.missed or too_early):
        outcome = Outcome.TOO_LATE if at.missed else Outcome.TOO_EARLY
        # They did not come through this session's own study, so they have nothing to return there.
        hands_in_to = "" if recruiter in LIST_EACH_SESSION else recruiter
        ending = visitor_ending(site, outcome, hands_in_to, at.upcoming.session)
    else:
        ending = participant_ending(db, site, person, at.session)
    return with_next_session(ending, at.upcoming, recruiter, personal_query(site, person.id))


def with_next_session(
    ending: Ending, session: LaterSession, recruiter: str, link: str | None = None
) -> Ending:
    upcoming = NextSession(
        session=session.session,
        state=session.attendance,
        opens_at=session.opens_at,
        closes_at=session.closes_at,
        by_recruiter=recruiter in LIST_EACH_SESSION,
        link=link,
    )
    return ending.model_copy(update={"next_session": upcoming})


def _is_debriefed(design: Design, person: Person, at: Position) -> bool:
    if person.status == Status.WITHDRAWN:  # between sessions, they have had no chance to read it
        return bool(person.finished_at) and len(design.sessions) > 1
    has_ended = person.status == Status.FINISHED and at.stage == "ended"
    return has_ended and (at.missed or not at.upcoming)


def _shown_item(item: Item, words: Words) -> ShownItem:
    return ShownItem(
        prompt=words.translate(item.prompt),
        type=item.type,
        required=item.required,
        options=[*map(words.translate, item.options)],
        min=item.min,
        max=item.max,
        labels=[*map(words.translate, item.labels)],
    )


def shown_trials(
    db: Connection, design: Design, participant: str, session: int = 1
) -> list[ShownTrial]:
    # A break lasts as long as the participant likes, so it would stretch a stage's pause.
    paused = {stage.name for stage in design.all_stages if stage.pause_s}
    rows = db.execute(
        select(trials).filter_by(participant=participant, session=session).order_by(trials.c.trial)
    ).all()
    earlier_rounds = rows[0].round - 1
    return [
        ShownTrial(
            trial=row.trial,
            round=row.round - earlier_rounds,
            colour=row.colour,
            animal=row.animal,
            target=(row.target_x, row.target_y) if row.phase == Phase.STUDY else None,
            pause_s=0 if session > 1 and row is rows[0] else row.pause_s,  # they have waited
            break_before=row.round != before.round
            and (before.round - earlier_rounds) % design.break_every == 0
            and (row.stage == before.stage or row.stage not in paused),
        )
        for before, row in zip([rows[0], *rows], rows, strict=False)
    ]
