"""An analysis of your own: do participants answer novel cues faster after blocked training?

python examples/reaction_times.py STUDY_FOLDER
"""

import sys

import curriculab
from analysis.contrasts import effects
from analysis.inference import contrast

trials = curriculab.open_study(sys.argv[1]).trials()  # the report's sample, with every yoked model
own = trials[trials["learner"].isin(["human", "simulated"])]
print(f"{own['participant'].nunique()} {own['source'].iloc[0]} participants")

# The report's statistics take any part of the table. Here are the effects in the last round.
last_round = effects(own[own["round"] == own["round"].max()])
print(last_round[["rotation", "cues", "contrast", "estimate", "ci_low", "ci_high"]].round(2))

# For a new measure, first reduce it to one number for each participant: they are the unit.
novel = own[(own["group"] == "novel") & ~own["interrupted"].fillna(False)]
times = novel.groupby(["rotation", "curriculum", "participant"])["rt_ms"].median().dropna()
for rotation, rows in times.reset_index().groupby("rotation"):
    groups = [rows["rt_ms"][rows["curriculum"] == name] for name in ("blocked", "interleaved")]
    if all(len(group) > 1 for group in groups):
        gap = contrast(groups, span=(0, 60_000))
        print(f"{rotation}: {gap.estimate:+.0f} ms [{gap.ci_low:.0f}, {gap.ci_high:.0f}]")
