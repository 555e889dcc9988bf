"""A study's settings in words, for the report and the preregistration alike."""

from analysis.comparisons import Comparison, hypothesised
from analysis.page import counted, cues_label, listed
from analysis.verdicts import FEWEST, NEAR, SMALL
from study.settings import Settings
from study.settings.design import Design
from study.settings.screening import Exclusions
from study.task.curricula import Curriculum, Layout, Order
from study.task.grid import Rotation

_CELLS = {
    Layout.CROSS: "a random row and column of the grid",
    Layout.MIDDLE: "the grid's middle row and column",
    Layout.DIAGONALS: "the grid's two diagonals",
}
_ROTATIONS = {
    Rotation.UNROTATED: "colour sets one axis of the grid and animal the other",
    Rotation.ROTATED: "colour and animal each set one axis of a grid that is turned by 45°",
    Rotation.SCRAMBLED: "there is no rule: each participant's cues get their locations at random",
}
_DECISION = (
    "A hypothesis with a direction is supported by a clear effect in that direction, and"
    " contradicted by one in the other.",
    "A hypothesis of no effect is supported if the equivalence test passes, and otherwise"
    " contradicted by a clear effect.",
)


def claim(comparison: Comparison, direction: str | None) -> str:
    """That the contrast is positive, negative or none. Without a direction, only its subject."""
    first, second = comparison.pair
    if comparison.is_interaction:
        one, other = comparison.rotations
        relation = {"positive": "is higher", "negative": "is lower"}.get(direction or "")
        text = f"{first} − {second}, {one} against {other}"
        if relation:
            text = f"{first} − {second} {relation} when {one} than when {other}"
        elif direction == "none":
            text = f"{first} − {second} is alike when {one} and when {other}"
    else:
        text = {
            "positive": f"{first} beats {second}",
            "negative": f"{second} beats {first}",
            "none": f"{first} and {second} do equally well",
        }.get(direction or "", f"{first} against {second}")
    return text[0].upper() + text[1:]


def scope(comparison: Comparison) -> str:
    """As in `group A, scrambled`."""
    return f"{cues_label(comparison.cues)}, {' − '.join(comparison.rotations)}"


def comparison_words(comparison: Comparison) -> str:
    """As in `blocked − interleaved, group A, scrambled`."""
    return f"{' − '.join(comparison.pair)}, {scope(comparison)}"


def hypothesis_sentence(comparison: Comparison, expect: str) -> str:
    """As in `Interleaved beats blocked on group A, in the scrambled task.`"""
    task = "" if comparison.is_interaction else f", in the {comparison.rotations[0]} task"
    return f"{claim(comparison, expect)} on {cues_label(comparison.cues)}{task}."


def task_sentences(design: Design) -> list[str]:
    rotations = [f"In the {name} task, {_ROTATIONS[name]}." for name in design.rotations]
    curricula = [f"{name} ({_curriculum(design.definitions[name])})" for name in design.curricula]
    said = [
        "In a task after Dekker, Otto and Summerfield (2022), each of five animals in each of five"
        " colours has a hidden location on a 5 × 5 grid in a round arena. Nine study cues get"
        " feedback, in two groups, A and B, and the 16 novel cues never do. Curriculum and rotation"
        " are set between participants.",
        *rotations,
    ]
    if curricula:
        said.append(f"A curriculum sets the study cues and their order: {'; '.join(curricula)}.")
    if Rotation.SCRAMBLED in design.rotations:
        said.append(
            "In the scrambled task, the study cues are chosen on a grid that has a rule, and all"
            " cues are then moved to random locations."
        )
    return said


def procedure_sentences(design: Design, who: str = "Participants") -> list[str]:
    probes = " and the nine study cues" if design.probe_study_cues else ""
    return [
        f"{who} do {counted(design.rounds, 'round')} ({design.trial_count} trials), each of"
        f" {9 * design.repeats} study trials with {design.feedback_ms} ms of feedback and then a"
        f" test of the novel cues{probes}, with {design.gap_ms} ms between trials.",
        f"The animals are {listed(design.animals)}, in {listed(design.colours)}.",
    ]


def exclusion_rules(rules: Exclusions) -> dict[str, str]:
    """The rules that are switched on, each under the column of `participants` that it reads."""
    said = {}
    if rules.min_median_rt_ms > 0:
        said["median_rt_ms"] = f"a median reaction time below {rules.min_median_rt_ms:g} ms"
    if rules.max_same_spot < 1:
        said["same_spot"] = f"more than {100 * rules.max_same_spot:g}% of clicks near one point"
    if rules.max_focus_lost < 1:
        said["focus_lost"] = f"leaving the page on over {100 * rules.max_focus_lost:g}% of trials"
    if rules.automated_browser:
        said["automated"] = "an automated browser"
    return said


def analysis_sentences(settings: Settings, probed: bool) -> list[str]:
    """`probed` is whether the study cues are tested without feedback."""
    study_cues = (
        "the probes for study cues and groups A and B"
        if probed
        else "the study trials for study cues"
    )
    kinds = "effects and interactions are separate families"
    kinds += ", and so are those on groups A and B" if probed else ""
    families = f"P-values are corrected by Holm's method within each learner: {kinds}."
    if count := len(hypothesised(settings)):
        families = (
            f"The hypotheses name {counted(count, 'contrast')}, whose two-sided p-values are"
            " corrected together by Holm's method, within each learner. All other contrasts are"
            f" exploratory, and are corrected with all of their kind: {kinds}."
        )
    return [
        "The participant is the unit of analysis. Accuracy is taken over all test trials for novel"
        f" cues, and over {study_cues}. Contrasts are differences between groups' mean accuracies,"
        " with Welch's t and uncorrected 95% intervals.",
        families,
        "An effect is clear if its corrected p is under .05. It is equivalent to none if it is not"
        " clear, and two one-sided tests at 5%, uncorrected, put it within"
        f" {100 * settings.analysis.smallest_effect:g} points of zero.",
        *(_DECISION if count else ()),
        f"No conclusion is drawn from a contrast with fewer than {FEWEST} participants in a group"
        f" (or fewer than {SMALL}, beside a group twice as large), or with every group at floor (at"
        f" most {100 * NEAR:g} points above chance) or at ceiling (at least {1 - NEAR:.0%}).",
    ]


def _curriculum(curriculum: Curriculum) -> str:
    """Where the study cues lie, and the order in which a study phase gives them."""
    if not isinstance(curriculum.order, tuple):
        return f"{_CELLS[curriculum.cells]}, {_order(curriculum.order)}"
    orders = ", then ".join(map(_order, curriculum.order))
    return (
        f"{_CELLS[curriculum.cells]}, with the rounds shared as evenly as possible between {orders}"
    )


def _order(order: Order) -> str:
    named: dict[Order, str] = {"blocked": "A before B", "interleaved": "A and B shuffled together"}
    return named.get(order, f"A and B by turns in runs of {order} (until B runs out)")
