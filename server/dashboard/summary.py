"""The overview's counts of people."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from sqlalchemy import Connection, select

from server.dashboard.standing import Standing, participant_query
from server.participants.people import Person
from study.settings import Settings
from study.storage.tables import Source, trials
from study.task.schedule import Condition


@dataclass(frozen=True)
class Summary:
    standings: Counter[str]
    by_condition: dict[Condition, Counter[str]]
    exclusions: Counter[str]
    stopped_at: dict[str, int]
    """Where those who did not finish left off, in the order of the study."""
    median_minutes: float | None
    """From consent to the last answer, among usable finishers."""
    enrolled_at: list[float]


def summarise(db: Connection, settings: Settings, source: Source) -> Summary:
    person = participant_query(settings).subquery().c
    next_round = select(trials.c.round).where(
        trials.c.participant == person.id, trials.c.trial == person.answered + 1
    )
    everyone = db.execute(
        select(
            *person["standing", "excluded", "curriculum", "rotation"],
            *person["enrolled_at", "finished_at"],
            next_round.scalar_subquery().label("next_round"),
        ).where(person.source == source)
    ).all()
    by_condition = defaultdict[tuple[str, str], Counter[str]](Counter)
    by_standing = defaultdict[str, list[Person]](list)
    for row in everyone:
        by_condition[row.curriculum, row.rotation][row.standing] += 1
        by_standing[row.standing].append(row)
    seconds = [row.finished_at - row.enrolled_at for row in by_standing[Standing.USABLE]]
    rounds = sum(stage.rounds for stage in settings.design.stages_in(1))
    return Summary(
        standings=Counter({standing: len(by_standing[standing]) for standing in Standing}),
        by_condition={c: by_condition[c] for c in settings.design.conditions},
        exclusions=Counter(row.excluded for row in by_standing[Standing.EXCLUDED]),
        stopped_at=_stopped_at(by_standing[Standing.LEFT], rounds),
        median_minutes=median(seconds) / 60 if seconds else None,
        enrolled_at=[row.enrolled_at for row in everyone],
    )


def _stopped_at(leavers: Sequence[Person], rounds: int) -> dict[str, int]:
    reached = Counter(person.next_round or 0 for person in leavers)
    return {f"Round {n}" if n else "Instructions": reached[n] for n in range(rounds + 1)}
