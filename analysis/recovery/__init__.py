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
    participants = fits["participant"].nunique()
    findings = [*summaries.about_parameters(recovered), *summaries.about_models(confused)]
    if participants < summaries.FEW:
        findings.append(
            f"These verdicts rest on only {participants} participants a model, and may change with"
            " more."
        )
    drawn = {
        "parameters": figures.planted_against_fitted(parameters),
        "confusion": figures.confusion_matrix(confused),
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
        by_curriculum={
            key: summaries.rank_correlation(rows)
            for key, rows in parameters.groupby(["learner", "parameter", "curriculum"])
        },
        own_wins=own_fits.groupby(["generating", "curriculum"])["win"].mean().to_dict(),
        curricula=list(fits["curriculum"].unique()),
        participants=participants,
        design=design,
        descriptions=descriptions,
        folds=FOLDS,
        good=summaries.GOOD,
        rough=summaries.ROUGH,
    )
