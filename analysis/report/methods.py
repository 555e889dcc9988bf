"""Methods paragraphs, written from what the database says was run and not from the study file."""

from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version

from analysis.flow import LEFT_EARLY
from analysis.page import counted, date_range, listed, percent
from analysis.report.results import StudyResults
from analysis.verdicts import FEWEST, NEAR, SMALL
from study.settings.design import Design
from study.storage.tables import Source


def methods(results: StudyResults) -> dict[str, str]:
    paragraphs = {
        "Participants": _participants(results),
        "Task": _task(results),
        "Models": _models(results),
        "Analysis": _analysis(results),
    }
    return {heading: " ".join(sentences) for heading, sentences in paragraphs.items() if sentences}


def _participants(results: StudyResults) -> list[str]:
    people, sample, said = results.people, results.sample, []
    if results.source is Source.SIMULATED:
        said.append("This was a rehearsal: every participant was simulated by a program.")
    imported = people["design"].isna()
    if len(here := people[~imported]):
        said.append(f"{len(here)} consented online ({date_range(here['enrolled_at'])}).")
    if imported.any():
        said.append(f"The trials of {imported.sum()} were collected elsewhere and imported.")
    statuses, broken = (
        Counter(people["status"]),
        Counter(people["excluded"][people["finished"]].dropna()),
    )
    lost = [
        f"{statuses[status]} who {why}" for status, why in LEFT_EARLY.items() if statuses[status]
    ]
    lost += [f"{count} by rule ({rule})" for rule, count in sorted(broken.items())]
    if lost:
        said.append(f"We left out {listed(lost)}.")
    rules = results.settings.exclusions
    applied = {
        f"a median reaction time below {rules.min_median_rt_ms:g} ms": rules.min_median_rt_ms > 0,
        f"more than {rules.max_same_spot:.0%} of clicks near one point": rules.max_same_spot < 1,
        f"leaving the page on more than {rules.max_focus_lost:.0%} of trials": rules.max_focus_lost
        < 1
        and len(here) > 0,
        "an automated browser": rules.automated_browser and len(here) > 0,
    }
    screened = people[["median_rt_ms", "same_spot"]].notna().any(axis=1)
    if (used := [rule for rule, on in applied.items() if on]) and screened.any():
        said.append(f"The rules for exclusion were {listed(used)}.")
    if (imported & ~screened & people["finished"]).any():
        said.append("Imported participants kept the exclusions that their file gave.")
    sizes = sample.groupby(["curriculum", "rotation"]).size()
    return [
        *said,
        f"The analysis covers {counted(len(sample), 'participant')} in"
        f" {counted(len(sizes), 'condition')} ({_span(sizes)} a condition).",
    ]


def _task(results: StudyResults) -> list[str]:
    sample = results.sample
    curricula = list(dict.fromkeys(c.curriculum for c in results.conditions))
    rotations = list(dict.fromkeys(c.rotation.value for c in results.conditions))
    said = [
        "In a task after Dekker, Otto and Summerfield (2022), each of five animals in each of five"
        " colours had a hidden location on a 5 × 5 grid in a round arena. Colour set one axis and"
        " animal the other. Nine study cues got feedback, and the 16 novel cues never did.",
        f"Curriculum ({', '.join(curricula)}) and rotation of the grid ({', '.join(rotations)})"
        " were set between participants.",
    ]
    if results.provenance.designs:
        said.append("Those recruited here were assigned to the least full condition.")
    for design, count in results.provenance.designs:
        said.append(_design(design, "Participants" if count == len(sample) else f"{count} of them"))
    if len(imported := sample[sample["design"].isna()]):
        own = results.trials[["participant", "round"]]
        rounds = own.groupby("participant")["round"].max()[imported["participant"]]
        said.append(
            f"Imported participants did {_span(imported['trial_count'])} trials in"
            f" {_span(rounds)} rounds; their procedure is not recorded here."
        )
    return [
        *said,
        f"An answer was correct within {_span(sample['hit_radius'])} grid units of the location, in"
        f" an arena of radius {_span(sample['arena_radius'])}, so a random click scored"
        f" {percent(results.chance, 1)}.",
    ]


def _design(design: Design, who: str) -> str:
    probes = " and the nine study cues" if design.probe_study_cues else ""
    return (
        f"{who} did {counted(design.rounds, 'round')} ({design.trial_count} trials), each of"
        f" {9 * design.repeats} study trials with {design.feedback_ms} ms of feedback and then a"
        f" test of the novel cues{probes}, with {design.gap_ms} ms between trials. The animals were"
        f" {listed(design.animals)}, in {listed(design.colours)}."
    )


def _models(results: StudyResults) -> list[str]:
    if not results.models:
        return []
    said = [
        f"We yoked {run.learner} to {counted(run.participants, 'participant')}. {run.description}"
        for run in results.provenance.runs
        if run.participants
    ]
    return [
        *said,
        "A yoked model got one participant's trials in the same order, answered each before any"
        " feedback, and learned only from the feedback that the participant got. Its answers were"
        " scored by the same rule, and one that could not be parsed counted as wrong.",
    ]


def _analysis(results: StudyResults) -> list[str]:
    study_trials = "the probes" if results.probed else "the study trials"
    tested = results.tables["effects"].dropna(subset="p")
    family = (tested["learner"] == results.source).sum()
    said = [
        "The participant was the unit of analysis. Accuracy was taken over all test trials for"
        f" novel cues, and over {study_trials} for study cues. Contrasts are differences between"
        " groups' mean accuracies, with Welch's t and uncorrected 95% intervals.",
        "P-values were corrected by Holm's method across each learner's contrasts"
        + (f" ({family} for the participants)" if family else "")
        + ", and separately across its interactions.",
        "We also give a quasi-binomial likelihood-ratio test, as did Russin et al. (2024).",
        f"We drew no conclusion from a contrast with fewer than {FEWEST} participants in a group"
        f" (or fewer than {SMALL}, beside a group twice as large), or with every group within"
        f" {100 * NEAR:g} points of chance or of perfect accuracy.",
    ]
    if (tested["method"] == "bound").any():
        said.append("Where no group varied at all, the interval is a distribution-free bound.")
    if results.models:
        said.append(
            "Differences from a model are the same contrasts of each participant's accuracy minus"
            " that of the model yoked to them, corrected across each model's differences. Error"
            " consistency (Geirhos et al., 2020) took its expected agreement within rounds. The"
            " likelihood of a click was a model's probability for the nearest location, mixed with"
            " a uniform lapse whose rate was fitted on the other participants."
        )
    return [
        *said,
        "Strategies were chosen by BIC among four accounts of the clicks on novel cues in the"
        " second half of the rounds.",
        f"We used curriculab {version('curriculab')}.",
    ]


def _span(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{round(ordered[end], 2):g}" for end in (0, -1)))
