"""The page that says which parameters and models a design can identify."""

from pathlib import Path

import pandas as pd

from analysis.output import Results, write_results
from analysis.recovery import figures, summaries
from study.settings.design import Design
from study.task.folds import FOLDS


def write_recovery(
    parameters: pd.DataFrame,
    fits: pd.DataFrame,
    design: Design,
    descriptions: dict[str, str],
    out: Path,
) -> Results:
    """Write `index.html`, its figures and its tables."""
    recovered, confused = summaries.recovery(parameters), summaries.confusion(fits)
    tables = {"parameters": parameters, "recovery": recovered, "fits": fits, "confusion": confused}
    tables["recovery_by_rotation"] = summaries.by_rotation(summaries.recovery, parameters)
    tables["confusion_by_rotation"] = apart = summaries.by_rotation(summaries.confusion, fits)

    participants = fits["participant"].nunique()
    findings = [*summaries.about_parameters(recovered), *summaries.about_models(apart)]
    if participants < summaries.FEW:
        findings.append(
            f"These verdicts rest on only {participants} participants a model, and may change with"
            " more."
        )
    drawn = {
        "parameters": figures.planted_against_fitted(parameters),
        "confusion": figures.confusion_matrices(apart),
    }
    own_fits = fits.assign(win=summaries.wins(fits))[fits["generating"] == fits["fitted"]]
    return write_results(
        "recover",
        out,
        tables,
        drawn,
        findings,
        "recovery/page.html",
        recovered=recovered.to_dict("records"),
        correlations={
            key: summaries.rank_correlation(rows)
            for part in ("rotation", "curriculum")
            for key, rows in parameters.assign(part=part).groupby(
                ["learner", "parameter", "part", part]
            )
        },
        own_wins=own_fits.groupby(["generating", "rotation", "curriculum"])["win"].mean().to_dict(),
        curricula=list(fits["curriculum"].unique()),
        rotations=list(fits["rotation"].unique()),
        participants=participants,
        design=design,
        descriptions=descriptions,
        folds=FOLDS,
        good=summaries.GOOD,
        rough=summaries.ROUGH,
    )
