"""`[design]`: everything that shapes a participant's trials, and each preset's design."""

import math
from itertools import accumulate
from random import Random
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from study.settings.curricula import Name, OwnCurriculum
from study.settings.section import AnyCase, Distinct, RotationName, Section
from study.settings.stages import StageSettings, check_stages
from study.task.curricula import CONTRASTS, CURRICULA, Curriculum, contrast_name
from study.task.grid import ROTATIONS_WITH_A_RULE, SIZE, Rotation, Stimuli
from study.task.mappings import Split
from study.task.measures import GROUPS, Measure
from study.task.schedule import Condition, Phase, Schedule, make_schedule
from study.task.stages import Cues, Stage, cue_counts

MAX_TRIALS = 5000
REPLACED_BY_STAGES = ("rounds", "repeats", "probe_study_cues")

Word = Annotated[str, Field(pattern=r"^\w[\w-]*( [\w-]+)*$", max_length=30), AnyCase]
Ink = Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$"), AnyCase]
Five = Field(min_length=SIZE, max_length=SIZE)


class Design(Section):
    """What participants do. Frozen once a real participant has enrolled."""

    FIRST_SETTINGS = (
        "curricula rotations rounds repeats probe_study_cues animals colours inks arena_radius"
        " hit_radius feedback_ms gap_ms break_every"
    )

    curricula: Annotated[tuple[Name, ...], Field(min_length=1, max_length=50), Distinct] = (
        "aligned",
        "misaligned",
        "blocked",
        "interleaved",
    )
    """The curricula to run. Each is crossed with each rotation, between participants."""

    curriculum: dict[Name, OwnCurriculum] = Field(default={}, max_length=50)
    """To define a curriculum of your own, add a table [design.curriculum.NAME] at the end of the
    file, with cells = "cross", "middle" or "diagonals", and order = "blocked", "interleaved", a
    run length such as 3, or a list of those. Then name it in curricula."""

    contrasts: Annotated[tuple[tuple[Name, Name], ...], Field(max_length=200), Distinct] | None = (
        None
    )
    """The pairs of curricula to compare, each as first minus second, such as [["blocked",
    "interleaved"]]. Unless set: aligned with misaligned, blocked with interleaved, and each of your
    own with the first curriculum that has the same cells. It may change after launch."""

    rotations: Annotated[tuple[RotationName, ...], Field(min_length=1), Distinct] = (
        ROTATIONS_WITH_A_RULE
    )
    """How locations follow from cues: unrotated (a grid), rotated (the grid turned by 45 degrees)
    or scrambled (the unrotated grid, with no rule)."""

    rounds: int = Field(default=14, ge=1, le=200)
    """Rounds of a study phase and then a test phase."""

    repeats: int = Field(default=1, ge=1, le=100)
    """Times that a study phase runs through each group of study cues."""

    probe_study_cues: bool = False
    """Whether test phases also hold the nine study cues, without feedback."""

    stages: Annotated[tuple[StageSettings, ...], Field(max_length=50)] = ()
    """For a task in several parts, add a table [[design.stages]] for each, with name and any of
    rounds, repeats, teach, order, test, pause_s and after_hours. Stages take the place of
    design.rounds, design.repeats and design.probe_study_cues."""

    animals: Annotated[tuple[Word, ...], Five, Distinct] = ("cat", "fish", "crow", "frog", "horse")
    """Five animals. Built in: cat, cow, crow, dog, dove, fish, frog, hippo, horse, otter, shrimp
    and spider. For any other, save a silhouette in the study as animals/NAME.svg or .png."""

    colours: Annotated[tuple[Word, ...], Five, Distinct] = (
        "blue",
        "red",
        "yellow",
        "green",
        "black",
    )
    """Five colour names, as language models read them."""

    inks: Annotated[tuple[Ink, ...], Five, Distinct] = (
        "#2260e8",
        "#dc2a1a",
        "#ffdf1a",
        "#38c090",
        "#1a1a1a",
    )
    """How each of those colours is drawn, in the same order, as #rrggbb."""

    arena_radius: float = Field(default=3.5, ge=2 * math.sqrt(2), le=20)
    """The arena's radius, in units of the distance between neighbouring locations."""

    hit_radius: float = Field(default=2 / 3, gt=0, le=3)
    """A response this near the location is correct, in the same units."""

    feedback_ms: int = Field(default=1500, ge=0, le=60_000)
    """How long a study trial shows the location, in milliseconds."""

    gap_ms: int = Field(default=400, ge=0, le=60_000)
    """The pause between trials, in milliseconds."""

    break_every: int = Field(default=4, ge=1)
    """Rounds between breaks."""

    @field_validator("stages", mode="before")
    @classmethod
    def _number_unnamed_stages(cls, given: Any) -> Any:
        if isinstance(given, dict):
            raise ValueError("should have double brackets: write [[design.stages]] above each")
        if not isinstance(given, list | tuple):
            return given
        return [
            {"name": f"stage-{number}"} | stage if isinstance(stage, dict) else stage
            for number, stage in enumerate(given, 1)
        ]

    @model_serializer(mode="wrap")
    def _without_what_stages_replace(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """So that a setting with no effect is in no hash, plan, frozen design or new study file."""
        unused = REPLACED_BY_STAGES if self.stages else ()
        return {key: value for key, value in dump(self).items() if key not in unused}

    @model_validator(mode="after")
    def _stages_can_be_run(self) -> Self:
        check_stages(self.all_stages)
        if self.trial_count > MAX_TRIALS:
            raise ValueError(
                f"rounds and repeats give {self.trial_count} trials; the limit is {MAX_TRIALS}"
            )
        return self

    @model_validator(mode="after")
    def _curricula_are_defined(self) -> Self:
        rounds = sum(stage.rounds for stage in self.all_stages if stage.follows_curriculum)
        for name, own in self.curriculum.items():
            if name in CURRICULA:
                raise ValueError(f"design.curriculum.{name} is built in. Give yours another name")
            if isinstance(own.order, tuple) and len(own.order) > rounds:
                limit = "the rounds that follow a curriculum" if self.stages else "design.rounds"
                raise ValueError(
                    f"design.curriculum.{name}.order lists {len(own.order)} orders, which is more"
                    f" than {limit}, {rounds}"
                )
        for name in self.curricula:
            if name not in self.definitions:
                raise ValueError(
                    f"design.curricula names {name!r}, which should be one of"
                    f" {', '.join(self.definitions)}, or have a table [design.curriculum.{name}]"
                )
        return self

    @model_validator(mode="after")
    def _contrasts_compare_two_curricula(self) -> Self:
        for pair in self.compared:
            if pair[0] == pair[1] or not set(pair) <= set(self.curricula):
                raise ValueError(
                    f"design.contrasts has {list(pair)}, which should be two different curricula"
                    f" from design.curricula: {', '.join(self.curricula)}"
                )
        names = list(map(contrast_name, self.compared))
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(
                f"two of design.contrasts would both be called {twice[0]}. Rename a curriculum"
            )
        return self

    def hashable(self) -> dict[str, Any]:
        """Only what participants meet: not the contrasts, nor a curriculum that is never run."""
        used = {name: own for name, own in self.curriculum.items() if name in self.curricula}
        values = Section.hashable(self.model_copy(update={"curriculum": used, "contrasts": None}))
        return values | ({"stages": [s.hashable() for s in self.stages]} if self.stages else {})

    @property
    def definitions(self) -> dict[str, Curriculum]:
        """The built-in curricula and the study's own, whether or not they are run."""
        return CURRICULA | {name: own.definition for name, own in self.curriculum.items()}

    @property
    def compared(self) -> tuple[tuple[str, str], ...]:
        """The design's contrasts, with their default filled in."""
        if self.contrasts is not None:
            return self.contrasts
        built_in = [pair for pair in CONTRASTS if set(pair) <= set(self.curricula)]
        own = [(self._partner(name), name) for name in self.curricula if name in self.curriculum]
        listed = [tuple(sorted(pair, key=self.curricula.index)) for pair in own]
        return (*built_in, *dict.fromkeys((a, b) for a, b in listed if a != b))

    def _partner(self, name: str) -> str:
        """The first other curriculum, preferring one that differs in order alone or load alone."""
        own = self.definitions[name]

        def distance(other: str) -> tuple[bool, ...]:
            theirs = self.definitions[other]
            in_both = theirs.order != own.order and theirs.distract_s != own.distract_s
            return other == name, theirs.cells != own.cells, in_both

        return min(self.curricula, key=distance)

    @property
    def all_stages(self) -> tuple[Stage, ...]:
        """The stages that are listed, or else the one that the other settings describe."""
        test = (Cues.STUDY, Cues.NOVEL) if self.probe_study_cues else (Cues.NOVEL,)
        sessions = accumulate(bool(stage.after_hours) for stage in self.stages)
        listed = tuple(
            s.definition(1 + later) for s, later in zip(self.stages, sessions, strict=True)
        )
        return listed or (Stage(rounds=self.rounds, repeats=self.repeats, test=test),)

    @property
    def measures(self) -> list[Measure]:
        """Each kind of cue, and each group, on which the whole task gives an accuracy."""
        possible = map(Measure, [*(kind.value for kind in Cues), *GROUPS])
        return [measure for measure in possible if measure.rounds_in(self.all_stages)]

    @property
    def round_count(self) -> int:
        return sum(stage.rounds for stage in self.all_stages)

    @property
    def sessions(self) -> range:
        """The numbers of the sessions, from 1."""
        return range(1, self.all_stages[-1].session + 1)

    def stages_in(self, session: int) -> list[Stage]:
        """A later session's first stage has its `after_hours`."""
        return [stage for stage in self.all_stages if stage.session == session]

    def trials_in(self, session: int, phase: Phase | None = None) -> int:
        counts, stages = cue_counts(self.all_stages), self.stages_in(session)
        each = {
            Phase.STUDY: sum(s.rounds * s.repeats * counts[s.teach] for s in stages if s.teach),
            Phase.TEST: sum(s.rounds * counts[kind] for s in stages for kind in s.test),
        }
        return each[phase] if phase else sum(each.values())

    @property
    def trial_count(self) -> int:
        return sum(map(self.trials_in, self.sessions))

    def filler_s(self, curriculum: str, session: int = 1) -> int:
        """The seconds that somebody in a curriculum spends on the filler task in one session."""
        stages = self.stages_in(session)
        followed = self.trials_in(session, Phase.STUDY) - (not stages[-1].test)
        pauses = sum(stage.pause_s for stage in stages)
        return pauses + followed * self.definitions[curriculum].distract_s

    def minutes_in(self, session: int) -> int:
        """At 2 s a response, plus 5 minutes for reading and breaks, or 2 in a later session.

        Only a pilot can really say. Where a load makes some conditions longer, this is the longest,
        as all are paid alike.
        """
        study, test = (self.trials_in(session, phase) for phase in Phase)
        trials_ms = (study + test) * (2000 + self.gap_ms) + self.feedback_ms * (study + test / 4)
        filler_ms = 1000 * max(self.filler_s(name, session) for name in self.curricula)
        return math.ceil((5 if session == 1 else 2) + (trials_ms + filler_ms) / 60_000)

    @property
    def guessed_minutes(self) -> int:
        """For all the sessions together."""
        return sum(map(self.minutes_in, self.sessions))

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(c, r) for r in self.rotations for c in self.curricula]

    @property
    def stimuli(self) -> Stimuli:
        return Stimuli(self.colours, self.animals)

    def schedule(
        self,
        curriculum: str,
        rng: Random,
        rotation: Rotation = Rotation.UNROTATED,
        split: Split = Split.HELD_OUT,
    ) -> Schedule:
        rules = self.definitions[curriculum]
        return make_schedule(rules, rng, rotation=rotation, stages=self.all_stages, split=split)


PRESETS = {
    "standard": Design(),
    "forgetting": Design(
        curricula=("blocked", "interleaved"),
        rotations=(Rotation.UNROTATED, Rotation.SCRAMBLED),
        stages=(
            StageSettings(name="rule", rounds=3, repeats=2),
            StageSettings(name="more", teach="extra", repeats=12, test=()),
            StageSettings(name="delayed", teach="none", test=tuple(Cues), pause_s=120),
        ),
        break_every=3,
    ),
    "retention": Design(
        curricula=("blocked", "interleaved"),
        rotations=(Rotation.UNROTATED, Rotation.SCRAMBLED),
        stages=(
            StageSettings(name="rule", rounds=3, repeats=2),
            StageSettings(name="more", teach="extra", repeats=12, test=()),
            StageSettings(name="same-day", teach="none", test=tuple(Cues)),
            StageSettings(
                name="next-day", rounds=2, teach="none", test=tuple(Cues), after_hours=(20, 48)
            ),
        ),
        break_every=3,
    ),
    "short": Design(rounds=2, break_every=1),
}
