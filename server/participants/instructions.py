"""What the instructions and their check may say of a design. It is the same in every condition."""

from typing import Literal

from server.words import DEFAULTS
from study.settings import Settings
from study.settings.design import Design
from study.settings.screening import Comprehension, Question

Tests = Literal["none", "seen", "unseen"]

_ABOUT_TEST_TRIALS = Comprehension().questions[-1]
_ABOUT_LATER_SESSIONS = (
    "sessions.",
    "refusals.session_not_open",
    "ending.credit_by_hand",
    "prolific.advert_part",
    "prolific.later_title",
    "prolific.later_advert",
    *(
        f"{table}.{outcome}"
        for table in ("outcomes", "prolific")
        for outcome in ("too_early", "too_late", "never_began")
    ),
)


def kind_of_tests(design: Design) -> Tests:
    """Whether there are test trials, and whether any asks about a cue that has had no feedback."""
    stages = design.all_stages
    for number, stage in enumerate(stages, 1):
        if set(stage.test) - {earlier.teach for earlier in stages[:number]}:
            return "unseen"
    return "seen" if any(stage.test for stage in stages) else "none"


def check_questions(settings: Settings) -> list[Question]:
    """The default question about test trials is not asked where there are none."""
    unasked = _ABOUT_TEST_TRIALS if kind_of_tests(settings.design) == "none" else None
    return [question for question in settings.comprehension.questions if question != unasked]


def unshown_words(design: Design) -> set[str]:
    """The keys in words.toml that only other designs show, which a translation can leave out."""
    tests, stages = kind_of_tests(design), design.all_stages
    paused = any(stage.pause_s for stage in stages)
    loaded = any(design.definitions[name].distract_s for name in design.curricula)
    later = tuple(key for key in DEFAULTS if key.startswith(_ABOUT_LATER_SESSIONS))
    shown = {
        later: len(design.sessions) > 1,
        ("instructions.test",): tests == "unseen",
        ("instructions.test_all_seen",): tests == "seen",
        ("instructions.bonus_no_tests", "ending.score_no_tests"): tests == "none",
        ("ready.text_test_first",): not stages[0].teach,
        ("instructions.filler_pause",): paused,
        ("instructions.filler_load",): loaded,
        ("instructions.filler_heading", "instructions.filler", "filler.prompt"): paused or loaded,
    }
    return {key for keys, is_shown in shown.items() if not is_shown for key in keys}
