"""The replication's report, made from the tables that `curriculab replicate` leaves in a folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from analysis.output import Results, write_results
from analysis.page import listed, number
from analysis.replication import diagram, figures, published
from analysis.replication.causes import causes, rules
from analysis.replication.claims import (
    AT_CHANCE,
    HOLDS,
    UNDECIDED,
    Claim,
    chance_verdict,
    claims,
    control_claims,
    summary,
    sweep_effects,
)
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults
from study.settings.network import Network

TABLES = ("claims", "control-claims", "control-causes", "control-rules")
STAGES = ("few-shot", "finetuned", "forgetting")
FIGURES = ("task", "metalearning", "sweep", *STAGES, *(f"control-{name}" for name in STAGES))


def write_report(folder: Path) -> Results:
    """Write `index.html`, the claims' tables and the figures."""
    results = ReplicationResults.load(folder)
    controls, answers = results.controls, results.tables.get("answers")
    found, controlled = claims(results), control_claims(controls) if controls else []
    made = {
        "claims": pd.DataFrame(claim.row() for claim in found),
        "control-claims": pd.DataFrame(claim.row() for claim in controlled),
        "control-causes": causes(results) if controls else pd.DataFrame(),
        "control-rules": rules(results) if "control-sweep" in results.tables else pd.DataFrame(),
    }
    for name in TABLES:
        (folder / f"{name}.csv").unlink(missing_ok=True)
    tables = {name: table for name, table in made.items() if len(table)}

    drawn = {"task": diagram.task(), **_stage_figures(results)}
    if "metalearning" in results.tables:
        drawn["metalearning"] = figures.metalearning(results)
    effects = sweep_effects(results) if "sweep" in results.tables else None
    if effects is not None:
        drawn["sweep"] = figures.sweep(effects, results.finetuning["rate"])
    if controls:
        drawn |= {f"control-{name}": one for name, one in _stage_figures(controls).items()}

    headline = _headline(results, found)
    lines = [*_lines(found), headline]
    if controls:
        lines += ["", "Controls, with all nine numbers:", *_lines(controlled), summary(controlled)]
    if invalid := 0 if answers is None else answers["answer_1"].isna().sum():
        lines.append(f"{invalid} of the answers were not two numbers, and count as wrong.")
    written = write_results(
        "replicate",
        folder,
        tables,
        dict.fromkeys(FIGURES) | drawn,
        lines,
        "replication/report.html",
        results=results,
        about=results.about,
        headline=headline,
        claims=found,
        control_headline=summary(controlled) if controls else None,
        control_claims=controlled,
        causes=made["control-causes"].to_dict("records"),
        rules=made["control-rules"].to_dict("records"),
        curricula=results.distinct("curriculum"),
        accuracies=list(_accuracies(results)),
        control_accuracies=list(_accuracies(controls)) if controls else [],
        sweep_finding=None if effects is None else sweep_finding(effects),
        invalid=0 if answers is None else answers["answer_1"].isna().mean(),
        restarted=_restarted(results),
        control_restarted=_restarted(controls) if controls else [],
        changed=list(_changed(results)),
        settings=json.dumps(results.about["settings"], indent=2, ensure_ascii=False),
    )
    return replace(written, tables={**results.tables, **tables})


def sweep_finding(effects: pd.DataFrame) -> str:
    held, open_ = (
        [f"{rate:g}" for rate in effects["rate"][effects["verdict"] == verdict]]
        for verdict in (HOLDS, UNDECIDED)
    )
    sentences = [f"All three measures pass together at {listed(held)}."] if held else []
    if open_:
        sentences.append(f"At {listed(open_)}, there are too few seeds or episodes to tell.")
    if len(held) + len(open_) < len(effects):
        rest = "every other rate" if sentences else "every rate"
        sentences.append(f"At {rest} tried, at least one measure is clearly below its bar.")
    return " ".join(sentences)


def _lines(found: Sequence[Claim]) -> list[str]:
    return [f"{c.verdict:>10}  {number(c.ours.estimate):>5}  {c.measure}" for c in found]


def _stage_figures(results: ReplicationResults) -> dict[str, Figure]:
    drawn = {"few-shot": figures.few_shot(results)}
    if "curves" in results.tables:
        drawn |= {
            "finetuned": figures.finetuned(results),
            "forgetting": figures.forgetting(results),
        }
    return drawn


def _headline(results: ReplicationResults, found: Sequence[Claim]) -> str:
    cells = [
        ResultKey(results.model, "few-shot", "novel", task, curriculum)
        for task in results.distinct("rotation", stage="few-shot")
        for curriculum in results.distinct("curriculum")
    ]
    if chance_verdict(results, cells) != AT_CHANCE:
        return summary(found)
    at_chance = f"In context, {results.model} is at chance in every condition"
    if "curves" in results.tables:
        return f"{at_chance}. {summary(found)}"
    return f"{at_chance}, so no effect can be read from it."


def _accuracies(results: ReplicationResults) -> Iterator[dict[str, Any]]:
    """A table's rows: each of ours, and under it the published ones."""
    keys = ["learner", "stage", "cues", "rotation"]
    found = results.tables["results"][keys].drop_duplicates().sort_values("learner", kind="stable")
    for key in found.itertuples(index=False):
        cells = [ResultKey._make([*key, name]) for name in results.distinct("curriculum")]
        ours = [results.level(**c._asdict()) if len(results.cell(c)) else None for c in cells]
        rivals = published.counterparts(cells[0].learner)
        theirs = {n: [published.COUNTS.get(c._replace(learner=n)) for c in cells] for n in rivals}
        yield {"key": cells[0], "ours": ours, "theirs": {n: t for n, t in theirs.items() if any(t)}}


def _restarted(results: ReplicationResults) -> list[int]:
    """The seeds whose first attempt at metalearning was given up."""
    checks = results.tables.get("metalearning")
    return [] if checks is None else sorted(set(checks["seed"][checks["started"] > 0]))


def _changed(results: ReplicationResults) -> Iterator[str]:
    """The network's settings that are not its preset's."""
    if results.model != "network":
        return
    used = results.about["settings"]
    for table, usual in Network(preset=used["preset"]).model_dump(mode="json").items():
        if table not in ("preset", "yoked"):
            yield from (f"{table}.{k} = {v}" for k, v in used[table].items() if v != usual.get(k))
