"""A study's settings in words, for the report and the preregistration alike."""

from collections.abc import Collection, Mapping
from typing import Any

from analysis.comparisons import Comparison, hypothesised
from analysis.inference import ALPHA, BUNCHED, NEAR_A_LIMIT
from analysis.page import counted, listed, measure_label, p_value
from analysis.verdicts import FEWEST, NEAR, SMALL, Verdict
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.settings.design import Design
from study.settings.screening import Exclusions
from study.task.curricula import Curriculum, Layout, Order, Orders
from study.task.folds import FOLDS
from study.task.grid import Rotation
from study.task.stages import Cues, Stage, cue_counts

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
_LATER_SESSIONS = (
    "An accuracy counts for those who finished every session that it is taken from, so somebody who"
    " does not return still counts in the first session, and is not replaced. Rules on speed, focus"
    " and the filler task judge each session by itself."
)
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


def parameter_claim(comparison: Comparison, parameter: str, direction: str | None) -> str:
    """As in `Fitted storing is lower in loaded than in blocked`."""
    (first, second), subject = comparison.pair, f"Fitted {parameter}"
    relation = {"positive": "is higher", "negative": "is lower"}.get(direction or "")
    if not comparison.is_interaction:
        return f"{subject} {relation} in {first} than in {second}" if relation else subject
    one, other = comparison.rotations
    between = f"{first} − {second} in fitted {parameter}"
    text = f"{between} {relation} when {one} than when {other}" if relation else between
    return text[0].upper() + text[1:]


def p_equals(value: float) -> str:
    return "p < .001" if value < 0.001 else f"p = {p_value(value)}"


def corrected_p(row: Mapping[str, Any]) -> str:
    """A table row's p after Holm's correction, which it says if the interval would mislead."""
    corrected_away = row["verdict"] == Verdict.UNCLEAR and row["p"] < ALPHA
    return p_equals(row["p_holm"]) + (" after correction" if corrected_away else "")


def scope(comparison: Comparison) -> str:
    """As in `group A, scrambled`."""
    rotations = " − ".join(comparison.rotations)
    if not comparison.measure.cues:  # a contrast of a fitted parameter
        return rotations
    return f"{measure_label(comparison.measure)}, {rotations}"


def comparison_words(comparison: Comparison) -> str:
    """As in `blocked − interleaved, group A, scrambled`."""
    return f"{' − '.join(comparison.pair)}, {scope(comparison)}"


def hypothesis_sentence(comparison: Comparison, expect: str) -> str:
    """As in `Interleaved beats blocked on group A, in the scrambled task.`"""
    task = "" if comparison.is_interaction else f", in the {comparison.rotations[0]} task"
    return f"{claim(comparison, expect)} on {measure_label(comparison.measure)}{task}."


def stated(hypothesis: Hypothesis, settings: Settings) -> str:
    """`hypothesis_sentence`, or its like for a hypothesis about a fitted parameter."""
    comparison = Comparison.of(hypothesis, settings)
    if not hypothesis.parameter:
        return hypothesis_sentence(comparison, hypothesis.expect)
    task = "" if comparison.is_interaction else f", in the {comparison.rotations[0]} task"
    words = parameter_claim(comparison, hypothesis.parameter, hypothesis.expect)
    return f"{words}{task}, under {hypothesis.model}."


def task_sentences(design: Design, taught: Collection[Cues] | None = None) -> list[str]:
    """`taught` are the kinds of cue that got feedback, where the trials are there to tell."""
    taught = taught or [stage.teach for stage in design.all_stages if stage.teach]
    rotations = [f"In the {name} task, {_ROTATIONS[name]}." for name in design.rotations]
    curricula = [f"{name} ({_curriculum(design.definitions[name])})" for name in design.curricula]
    said = [
        "In a task after Dekker, Otto and Summerfield (2022), each of five animals in each of five"
        " colours has a hidden location on a 5 × 5 grid in a round arena.",
        _who_gets_feedback(taught),
        "Curriculum and rotation are set between participants.",
        *rotations,
    ]
    if curricula:
        said.append(f"A curriculum sets the study cues and their order: {'; '.join(curricula)}.")
    if curricula and Cues.EXTRA in taught:
        said.append("An order treats groups C and D as it treats A and B.")
    if Rotation.SCRAMBLED in design.rotations:
        said.append(
            "In the scrambled task, the study cues are chosen on a grid that has a rule, and all"
            " cues are then moved to random locations."
        )
    return said


def procedure_sentences(design: Design, who: str = "Participants") -> list[str]:
    stimuli = f"The animals are {listed(design.animals)}, in {listed(design.colours)}."
    if not design.stages:
        probes = " and the nine study cues" if design.probe_study_cues else ""
        return [
            f"{who} do {counted(design.rounds, 'round')} ({design.trial_count} trials), each of"
            f" {9 * design.repeats} study trials with {design.feedback_ms} ms of feedback and then"
            f" a test of the novel cues{probes}, with {design.gap_ms} ms between trials.",
            stimuli,
        ]
    counts = cue_counts(design.all_stages)
    return [
        f"{who} do {design.trial_count} trials in {counted(len(design.stages), 'stage')}, with"
        f" {design.feedback_ms} ms of feedback on a study trial and {design.gap_ms} ms between"
        " trials.",
        *(_stage(stage, counts) for stage in design.all_stages),
        *([_LATER_SESSIONS] if len(design.sessions) > 1 else []),
        stimuli,
    ]


def exclusion_rules(rules: Exclusions, has_filler: bool = True) -> dict[str, str]:
    """The rules that are switched on, each under the column of `participants` that it reads."""
    said = {}
    if rules.min_median_rt_ms > 0:
        said["median_rt_ms"] = f"a median reaction time below {rules.min_median_rt_ms:g} ms"
    if rules.max_same_spot < 1:
        said["same_spot"] = (
            f"more than {100 * rules.max_same_spot:g}% of clicks near one point, on study trials"
            " whose cue had been shown before"
        )
    if rules.max_first_sight < 1:
        said["first_sight"] = (
            f"finding more than {100 * rules.max_first_sight:g}% of the first nine cues before"
            " their first feedback"
        )
    if rules.max_focus_lost < 1:
        said["focus_lost"] = f"leaving the page on over {100 * rules.max_focus_lost:g}% of trials"
    if has_filler and (least := rules.min_filler_accuracy) > 0:
        said["filler_accuracy"] = f"getting under {100 * least:g}% of the filler task's sums right"
    if rules.automated_browser:
        said["automated"] = "an automated browser"
    return said


def probes_in(design: Design) -> dict[Cues, bool]:
    """Each kind of cue that a design asks, and whether it ever asks it without feedback."""
    stages = design.all_stages
    return {measure.kind: measure.is_tested_in(stages) for measure in design.measures}


def analysis_sentences(settings: Settings, probes: Mapping[Cues, bool], staged: bool) -> list[str]:
    """`probes` is as from `probes_in`, and `staged` is whether the task has several stages."""
    cues_in: dict[str, list[str]] = {}
    for kind, probed in probes.items():
        cues_in.setdefault("test" if probed or kind is Cues.NOVEL else "study", []).append(kind)
    trials = [f"over {phase} trials for {listed(kinds)} cues" for phase, kinds in cues_in.items()]
    accuracy = f"Accuracy is taken {', and '.join(trials)}."
    groups = [
        group for kind in probes if probes[kind] and kind != Cues.NOVEL for group in kind.groups
    ]
    apart = [f"those on groups {listed(groups)}"] if groups else []
    if staged:
        apart.append("those within one stage")
        accuracy += " Within a stage that teaches cues and does not test them, it is taken over"
        accuracy += " their study trials."
    kinds = "effects and interactions are separate families"
    kinds += f", and so are {', and '.join(apart)}" if apart else ""
    families = f"P-values are corrected by Holm's method within each learner: {kinds}."
    if count := len(hypothesised(settings)):
        families = (
            f"The hypotheses name {counted(count, 'contrast')}, whose two-sided p-values are"
            " corrected together by Holm's method, within each learner. All other contrasts are"
            f" exploratory, and are corrected with all of their kind: {kinds}."
        )
    return [
        f"The participant is the unit of analysis. {accuracy} Contrasts are differences between"
        " groups' mean accuracies, with Welch's t and uncorrected 95% intervals.",
        f"Where a group's quartiles lie within {100 * BUNCHED:g} points of each other, and its"
        f" median within {100 * NEAR_A_LIMIT:g} of 0 or 100%, it may lack a rare kind of"
        " participant. The interval then reaches at least as far as the share that it could have"
        " missed (Clopper and Pearson's limit) would move its mean, and the tests follow suit.",
        families,
        "An effect is clear if its corrected p is under .05. It is equivalent to none if it is not"
        " clear, and two one-sided tests at 5%, uncorrected, put it within"
        f" {100 * settings.analysis.smallest_effect:g} points of zero.",
        *(_DECISION if count or settings.parameter_hypotheses else ()),
        f"No conclusion is drawn from a contrast with fewer than {FEWEST} participants in a group"
        f" (or fewer than {SMALL}, beside a group twice as large), or with every group at floor (at"
        f" most {100 * NEAR:g} points above chance) or at ceiling (at least {1 - NEAR:.0%}).",
    ]


LOSS = (
    "Whether conditions lose unequal shares of participants is tested by Pearson's statistic, on"
    " shuffles of who was lost. Each hypothesis is also given with the excluded finishers kept."
)
COMPARING_MODELS = (
    "A model is compared with the participants through each one's accuracy minus that of their own"
    " model, in level and in each contrast, with Holm's correction within each model. Where a model"
    " is a population of networks, the network is a random effect: the interval is from a jackknife"
    " over networks, unless Welch's is wider. Error consistency (Geirhos et al., 2020) takes its"
    " expected agreement within rounds."
)
RANKING_MODELS = (
    "The likelihood of a click is a model's probability for the nearest location, after a scatter"
    " of clicks to neighbouring locations and a uniform lapse, which every model and reference gets"
    " alike. Each participant's scatter and lapse, and any free parameters, are chosen by"
    f" {FOLDS}-fold cross-validation, and models are ranked on the held-out trials, overall and in"
    " each rotation. Those likelihoods give each model's frequency among participants, and its"
    " protected exceedance probability (Stephan et al., 2009; Rigoux et al., 2014), with a uniform"
    " guess among the candidates."
)
COMPARING_PARAMETERS = (
    "Fitted parameters are contrasted between conditions with Welch's t, on logarithms where they"
    " were searched on that scale. A value is left out if the likelihood is flat in it, and kept if"
    " it lies on an end of its range. Hypotheses about parameters are corrected together by Holm's"
    " method, apart from those about accuracy."
)


def _who_gets_feedback(taught: Collection[Cues]) -> str:
    study = "Nine study cues get feedback, in two groups, A and B"
    extra = "eight extra cues, drawn for each participant from the other 16, in groups C and D"
    if Cues.EXTRA not in taught:
        return f"{study}, and the 16 novel cues never do."
    if Cues.STUDY in taught:
        return f"{study}. So do {extra}. The eight novel cues never do."
    return f"The nine study cues are not used. Feedback is on {extra}, and never on the rest."


def _stage(stage: Stage, counts: Mapping[Cues, int]) -> str:
    """As in `Stage “more” has 1 round of 96 study trials on the extra cues, with no test.`"""
    phases = []
    if stage.teach:
        order = f" (for everybody, {_orders(stage.order)})" if stage.order else ""
        count = stage.repeats * counts[stage.teach]
        phases.append(f"{count} study trials on the {stage.teach} cues{order}")
    if stage.test:
        phases.append(f"a test of the {listed(stage.test)} cues")
    filler = f"{stage.pause_s} s of a filler task (one-digit sums)"
    pause = f" begins with {filler}, and" if stage.pause_s else ""
    if stage.after_hours:
        hours = " to ".join(f"{each:g}" for each in stage.after_hours)
        pause = f" begins session {stage.session}, {hours} hours after the last one ended, and"
    rounds = "1 round:" if stage.rounds == 1 else f"{stage.rounds} rounds, each of"
    ending = "" if stage.test else ", with no test"
    return f"Stage “{stage.name}”{pause} has {rounds} {' and then '.join(phases)}{ending}."


def _curriculum(curriculum: Curriculum) -> str:
    """Where the study cues lie, the order in which a study phase gives them, and any load."""
    said = f"{_CELLS[curriculum.cells]}, {_orders(curriculum.order)}"
    if curriculum.distract_s:
        said += f", and {curriculum.distract_s} s of a filler task after each feedback"
    return said


def _orders(orders: Orders) -> str:
    if not isinstance(orders, tuple):
        return _order(orders)
    each = ", then ".join(map(_order, orders))
    return f"with the rounds shared as evenly as possible between {each}"


def _order(order: Order) -> str:
    named: dict[Order, str] = {"blocked": "A before B", "interleaved": "A and B shuffled together"}
    return named.get(order, f"A and B by turns in runs of {order} (until B runs out)")
