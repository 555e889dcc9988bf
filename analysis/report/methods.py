"""Methods paragraphs, written from what the database says was run and not from the study file."""

from collections import Counter
from importlib.metadata import version

from analysis.flow import LEFT_EARLY
from analysis.hypotheses import about_participants
from analysis.page import counted, date_range, listed, percent, span
from analysis.report.cautions import (
    beyond_the_plan,
    departed_plans,
    exclusions_matter,
    loss,
    unplanned_size,
)
from analysis.report.phrases import (
    COMPARING_MODELS,
    COMPARING_PARAMETERS,
    LOSS,
    RANKING_MODELS,
    analysis_sentences,
    exclusion_rules,
    procedure_sentences,
    task_sentences,
)
from analysis.report.results import StudyResults
from analysis.report.sessions import return_sentences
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
    statuses = Counter(people["status"])
    broken = Counter(people["excluded"][people["finished"]].dropna())
    lost = [
        f"{statuses[status]} who {why}" for status, why in LEFT_EARLY.items() if statuses[status]
    ]
    lost += [f"{count} by rule ({rule})" for rule, count in sorted(broken.items())]
    if lost:
        said.append(f"We left out {listed(lost)}.")
    said += _exclusions(results)
    sizes = sample.groupby(["curriculum", "rotation"]).size()
    return [
        *said,
        f"The analysis covers {counted(len(sample), 'participant')} in"
        f" {counted(len(sizes), 'condition')} ({span(sizes)} a condition).",
        *unplanned_size(results),
        *loss(results),
        *return_sentences(results),
        *exclusions_matter(results),
    ]


def _exclusions(results: StudyResults) -> list[str]:
    """A rule is named only if its measure exists, as an imported file may lack reaction times."""
    finishers = results.people[results.people["finished"]]
    recruited_here = finishers["design"].notna()
    measured = finishers.notna().assign(automated=recruited_here)
    rules, said = [], []
    for column, rule in exclusion_rules(results.settings.exclusions).items():
        if count := measured[column].sum():
            rules.append(rule if count == len(finishers) else f"{rule} (known for {count})")
    if rules:
        said.append(f"We excluded finishers for any of these: {'; '.join(rules)}.")
    if (~recruited_here & ~measured["first_sight"]).any():
        said.append("Imported participants kept the exclusions that their file gave.")
    return said


def _task(results: StudyResults) -> list[str]:
    sample, said = results.sample, task_sentences(results.design, results.taught)
    if results.provenance.designs:
        said.append("Those recruited here are assigned to the least full condition.")
    for design, count in results.provenance.designs:
        who = "Participants" if count == len(sample) else f"Some participants ({count})"
        said += procedure_sentences(design, who)
    if len(imported := sample[sample["design"].isna()]):
        own = results.trials[["participant", "round"]]
        rounds = own.groupby("participant")["round"].max()[imported["participant"]]
        said.append(
            f"Imported participants did {span(imported['trial_count'])} trials in"
            f" {span(rounds)} rounds. Their procedure is not recorded here, and their order of"
            " trials is their file's, whatever their curriculum is called."
        )
    return [
        *said,
        f"An answer is correct within {span(sample['hit_radius'])} grid units of the location, in"
        f" an arena of radius {span(sample['arena_radius'])}, so a random click scores"
        f" {percent(results.chance, 1)}.",
    ]


def _models(results: StudyResults) -> list[str]:
    runs, said = [run for run in results.provenance.runs if run.participants], []
    for run in runs:
        whom = counted(run.participants, "participant")
        made = (
            f"{run.learner} is a fit to {whom}."
            if run.fitted
            else f"We yoked {run.learner} to {whom}."
        )
        said += [made, run.description]
    if len(runs) > len(results.fitted):
        said.append(
            "A yoked model gets one participant's trials in the same order, answers each before any"
            " feedback, and learns only from the feedback that the participant got. Its answers are"
            " scored by the same rule, and one that cannot be parsed counts as wrong."
        )
    if results.fitted:
        said.append(
            "A fitted model's parameters come from the participant's clicks on other trials, so its"
            " curriculum effects describe the data and do not predict them."
        )
    return said


def _analysis(results: StudyResults) -> list[str]:
    tables = results.tables
    planned = analysis_sentences(results.settings, results.probes, results.is_staged)
    said = [*_registration(results), *planned]
    if (tables["effects"]["method"] == "bound").any():
        said.append(
            "Where no group varies at all, the interval is a bound from the count of answers."
        )
    said.append("A condition's mean accuracy has Korn and Graubard's interval.")
    said += [LOSS] * bool(tables["loss"]["lost"].any())
    said += [COMPARING_MODELS] * bool(results.models)
    said += [RANKING_MODELS] * bool(len(tables["ranking"]))
    said += [COMPARING_PARAMETERS] * bool(len(tables["parameter_effects"]))
    if len(tables["strategies"]):
        said.append(
            "Where the mapping has a rule, strategies are chosen by BIC among four accounts of the"
            " clicks on novel cues in the second half of the rounds."
        )
    return [*said, f"We used curriculab {version('curriculab')}."]


def _registration(results: StudyResults) -> list[str]:
    if not results.plans:
        return []
    plan = results.plans[-1]
    said = [
        f"Version {plan.version} of the plan (hash {plan.hash}) was recorded on"
        f" {date_range([plan.registered.timestamp()])}, when"
        f" the study's database held {counted(plan.people, 'real participant')}.",
        *beyond_the_plan(results),
    ]
    for each in departed_plans(results.plans):
        changes = [f"{key} was {planned} and is {now}" for key, planned, now in each.departures]
        said.append(f"We departed from version {each.version}: {'; '.join(changes)}.")
    for row in about_participants(results.tables["hypotheses"]).to_dict("records"):
        if row["unplanned"]:
            said.append(f"H{row['hypothesis']} was {row['unplanned']}.")
    return said
