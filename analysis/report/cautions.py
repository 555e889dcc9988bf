"""What a reader must know about thin or incomplete data, before any result."""

from analysis.accuracy import is_own
from analysis.hypotheses import about_participants
from analysis.inference import ALPHA
from analysis.page import counted, listed, percent, span
from analysis.report.phrases import p_equals
from analysis.report.results import StudyResults
from analysis.report.sessions import return_cautions
from analysis.verdicts import SMALL
from study.storage.plans import Plan, binding_plans


def cautions(results: StudyResults) -> list[str]:
    sample, said = results.sample, list(results.settings.untestable)
    filled = set(zip(sample["curriculum"], sample["rotation"], strict=True))
    if filled and (empty := [f"{r} {c}" for c, r in results.conditions if (c, r) not in filled]):
        said.append(f"No usable participant is in {listed(empty)}.")
    sizes = set(sample.groupby(["curriculum", "rotation"]).size())
    if sizes and min(sizes) < SMALL:
        said.append(f"Groups are as small as {min(sizes)}, where an interval can be too narrow.")
    said += unplanned_size(results) + beyond_the_plan(results)
    if (results.tables["loss"]["p"] < ALPHA).any():
        said += [*loss(results), "Those who remain may differ, which would bias the contrasts."]
    said += return_cautions(results) + exclusions_matter(results)
    own = results.trials[is_own(results.trials) & (results.trials["session"] == 1)]
    lengths = sample["participant"].map(own.groupby("participant").size())
    if len(sample[["design", "hit_radius"]].assign(length=lengths).drop_duplicates()) > 1:
        said.append("Participants who took different designs are pooled: see Methods.")
    if returned := results.provenance.returned:
        said.append(
            f"{counted(returned, 'participant')} here returned the study on Prolific, which can be"
            " a withdrawal of consent: “curriculab prolific status” or “payments --prolific-export”"
            " says who."
        )
    if left_out := results.provenance.left_out:
        others = counted(len(left_out), "other model")
        said.append(f"This report leaves out {others} that the study has run: {listed(left_out)}.")
    for run in results.provenance.runs:
        if 0 < run.participants < len(sample):
            said.append(
                f"{run.learner} covers only {run.participants} of the {len(sample)} participants."
                " The tables compare it with those alone, while the figures show everybody."
            )
    for row in results.tables["coverage"].to_dict("records"):
        if row["invalid"] >= 0.05:
            whose = f"{row['learner']}'s answers could not be parsed"
            if row["learner"] == results.source:
                whose = "the participants' responses were missed"
            said.append(f"{percent(row['invalid'])} of {whose}, and count as wrong.")
    return said


def unplanned_size(results: StudyResults) -> list[str]:
    if results.has_planned_size or results.sample.empty:
        return []
    planned = results.plans[-1].per_condition
    return [f"The plan was for {planned} a condition, and there are {span(results.sizes)}."]


def loss(results: StudyResults) -> list[str]:
    """How far conditions differ in the share of their people who are not analysed."""
    rows = results.tables["loss"].dropna(subset="p").to_dict("records")
    if not rows:
        return []
    rows.sort(key=lambda row: row["lost"] / row["assigned"])
    least, most = (
        f"{row['lost']} of {row['assigned']} in {row['rotation']} {row['curriculum']}"
        for row in (rows[0], rows[-1])
    )
    how = "unequal shares" if rows[0]["p"] < ALPHA else "shares that do not clearly differ"
    return [f"Conditions lost {how} ({p_equals(rows[0]['p'])}), from {least} to {most}."]


def exclusions_matter(results: StudyResults) -> list[str]:
    """Which hypotheses would end otherwise if no finisher were excluded."""
    tested = about_participants(results.tables["hypotheses"])
    reported = dict(zip(tested["hypothesis"], tested["conclusion"], strict=True))
    changed = [
        f"H{row['hypothesis']} would be {row['conclusion']}"
        for row in results.tables["hypotheses_without_exclusions"].to_dict("records")
        if reported.get(row["hypothesis"]) != row["conclusion"]
    ]
    kept = counted(results.excluded, "excluded finisher")
    return [f"With the {kept} kept, {listed(changed)}."] if changed and reported else []


def beyond_the_plan(results: StudyResults) -> list[str]:
    if not (results.plans and results.imported):
        return []
    return [
        f"For the {counted(results.imported, 'imported participant')}, nothing records whether the"
        " plan came before the data, or whether its design was followed."
    ]


def departed_plans(plans: list[Plan]) -> list[Plan]:
    """The versions that the report is held to, newest first, if the study departs from them."""
    return [plan for plan in reversed(binding_plans(plans)) if plan.departures]
