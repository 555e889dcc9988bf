"""What a reader must know about thin or incomplete data, before any result."""

from analysis.page import listed, percent
from analysis.report.results import StudyResults
from analysis.verdicts import CLEAR, SMALL, Verdict


def cautions(results: StudyResults) -> list[str]:
    sample, said = results.sample, []
    filled = set(zip(sample["curriculum"], sample["rotation"], strict=True))
    if filled and (empty := [f"{r} {c}" for c, r in results.conditions if (c, r) not in filled]):
        said.append(f"No usable participant is in {listed(empty)}.")
    effects = results.tables["effects"]
    judged = effects[effects["verdict"].isin([*CLEAR, Verdict.UNCLEAR])]
    if len(judged) and (least := judged[["n_first", "n_second"]].min().min()) < SMALL:
        said.append(f"Groups are as small as {least}, where an interval can be too narrow.")
    if len(sample[["design", "trial_count", "hit_radius"]].drop_duplicates()) > 1:
        said.append("Participants who took different designs are pooled: see Methods.")
    for run in results.provenance.runs:
        if 0 < run.participants < len(sample):
            said.append(
                f"The model {run.learner} has been yoked to only {run.participants} of the"
                f" {len(sample)} participants, and its results cover those alone."
            )
    for row in results.tables["coverage"].to_dict("records"):
        if row["invalid"] >= 0.05:
            whose = f"{row['learner']}'s answers could not be parsed"
            if row["learner"] == results.source:
                whose = "the participants' responses were missed"
            said.append(f"{percent(row['invalid'])} of {whose}, and count as wrong.")
    return said
