"""All that a participant's browser is told: never their condition or a test trial's location."""

from sqlalchemy import Connection, select

from server.api.messages import (
    CheckQuestion,
    Participation,
    ShownItem,
    ShownTrial,
    Stage,
    StudyInfo,
)
from server.keys import Ticket
from server.participants.instructions import check_questions, kind_of_tests
from server.participants.people import Person, load_person
from server.payments.earnings import pays_part
from server.payments.promises import offer_version, promised_to
from server.recruiters.endings import participant_ending, visitor_ending
from server.site import Site
from server.words import Words
from study.settings.design import Design
from study.settings.questionnaire import Item
from study.settings.recruitment import Outcome, Payment
from study.storage.tables import Source, Status, identities, responses, trials
from study.task.schedule import Phase

STAGES: dict[str, Stage] = {
    Status.CONSENTED: "check",
    Status.ACTIVE: "task",
    Status.FINISHED: "closing",
}


def study_info(site: Site, recruiter: str, promised: Payment) -> StudyInfo:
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
        max_bonus_cents=promised.max_bonus_cents,
        animals=site.picture_addresses,
        colours=dict(zip(design.colours, design.inks, strict=True)),
        names={name: shown(name) for name in design.colours + design.animals},
        trial_count=design.trial_count,
        tests=kind_of_tests(design),
        pause_s=sum(stage.pause_s for stage in design.all_stages),
        arena_radius=design.arena_radius,
        hit_radius=design.hit_radius,
        feedback_ms=design.feedback_ms,
        gap_ms=design.gap_ms,
        declined=visitor_ending(site, Outcome.DECLINED, recruiter),
        unsuitable_device=visitor_ending(site, Outcome.UNSUITABLE_DEVICE, recruiter),
    )


def participation_of(db: Connection, site: Site, participant: str) -> Participation:
    person = load_person(db, participant)
    stage = stage_of(person)
    recruiter = db.scalar(select(identities.c.recruiter).filter_by(participant=participant))
    answered = db.execute(
        select(responses.c.trial, responses.c.correct, trials.c.phase)
        .select_from(responses.join(trials))
        .where(responses.c.participant == participant)
    ).all()
    ended = participant_ending(db, site, person) if stage == "ended" else None
    design = site.study.settings.design
    curriculum = design.definitions.get(person.curriculum)
    named = person.source == Source.PREVIEW and person.curriculum
    return Participation(
        participant=participant,
        schedule=person.schedule,
        token=site.keys.make_ticket(Ticket(participant, person.schedule)),
        source=person.source,
        condition=f"{person.curriculum}, {person.rotation}" if named else None,
        stage=stage,
        check_attempts=person.check_attempts,
        trials=shown_trials(db, design, participant) if stage == "task" else [],
        distract_s=curriculum.distract_s if curriculum else 0,
        next_trial=min(set(range(1, len(answered) + 2)) - {row.trial for row in answered}),
        found=sorted(row.trial for row in answered if row.correct and row.phase == Phase.STUDY),
        pays_part=pays_part(
            promised_to(db, site.study.settings.payment, participant), recruiter or ""
        ),
        ending=ended,
        debrief_html=site.debrief_html if ended and ended.outcome is Outcome.COMPLETED else None,
    )


def stage_of(person: Person) -> Stage:
    return "ended" if person.questionnaire is not None else STAGES.get(person.status, "ended")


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


def shown_trials(db: Connection, design: Design, participant: str) -> list[ShownTrial]:
    # A break lasts as long as the participant likes, so it would stretch a stage's pause.
    paused = {stage.name for stage in design.all_stages if stage.pause_s}
    rows = db.execute(
        select(trials).where(trials.c.participant == participant).order_by(trials.c.trial)
    ).all()
    return [
        ShownTrial(
            trial=row.trial,
            round=row.round,
            colour=row.colour,
            animal=row.animal,
            target=(row.target_x, row.target_y) if row.phase == Phase.STUDY else None,
            pause_s=row.pause_s,
            break_before=row.round != before.round
            and before.round % design.break_every == 0
            and (row.stage == before.stage or row.stage not in paused),
        )
        for before, row in zip([rows[0], *rows], rows, strict=False)
    ]
