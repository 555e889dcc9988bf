"""The replication's report, made from the tables that `curriculab replicate` leaves in a folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.export.tables import write_csv
from analysis.figures.style import save
from analysis.inference import mean
from analysis.page import number, write_page
from analysis.replication import diagram, figures, published
from analysis.replication.claims import AT_CHANCE, HOLDS, chance_verdict, claims, sweep_effects
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults
from study.settings.network import Network
from study.task.grid import ROTATIONS_WITH_A_RULE

FIGURES = ("task", "few-shot", "finetuned", "forgetting", "metalearning", "sweep")


def write_report(folder: Path) -> tuple[Path, list[str]]:
    """Write `index.html`, `claims.csv` and the figures. Return the page, and its findings."""
    results = ReplicationResults.load(folder)
    found = claims(results)
    write_csv(pd.DataFrame(claim.row() for claim in found), folder / "claims.csv")

    drawn = {"task": diagram.task(), "few-shot": figures.few_shot(results)}
    if results.model == "network":
        drawn["finetuned"] = figures.finetuned(results)
        drawn["forgetting"] = figures.forgetting(results)
        drawn["metalearning"] = figures.metalearning(results)
    effects = sweep_effects(results) if "sweep" in results.tables else None
    if effects is not None:
        drawn["sweep"] = figures.sweep(effects, results.about["settings"]["finetuning"]["rate"])
    for name in set(FIGURES) - set(drawn):  # left by another model's report
        for suffix in ("png", "svg"):
            (folder / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)

    curricula = list(results.tables["results"]["curriculum"].unique())
    cells = [
        ResultKey(results.model, "few-shot", "novel", r, c)
        for r in ROTATIONS_WITH_A_RULE
        for c in curricula
    ]
    at_chance = chance_verdict(results, cells) == AT_CHANCE
    held = sum(claim.verdict == HOLDS for claim in found)
    headline = (
        f"{results.model} is at chance in every condition, so no effect can be read from it."
        if at_chance
        else f"{held} of the {len(found)} claims {'holds' if held == 1 else 'hold'}."
    )
    answers = results.tables.get("answers")
    write_page(
        "replication/report.html",
        folder / "index.html",
        results=results,
        about=results.about,
        headline=headline,
        claims=found,
        curricula=curricula,
        accuracies=list(_accuracies(results, curricula)),
        images={name: save(figure, folder / "figures", name) for name, figure in drawn.items()},
        good_rates=[] if effects is None else [f"{r:g}" for r in effects["rate"][effects["both"]]],
        invalid=0 if answers is None else answers["answer_1"].isna().mean(),
        restarted=_restarted(results),
        changed=list(_changed(results)),
        settings=json.dumps(results.about["settings"], indent=2, ensure_ascii=False),
    )
    lines = [f"{c.verdict:>15}  {number(c.ours.estimate):>5}  {c.measure}" for c in found]
    return folder / "index.html", [*lines, headline]


def _accuracies(results: ReplicationResults, curricula: list[str]) -> Iterator[dict[str, Any]]:
    """A table's rows: each of ours, and under it the published ones."""
    keys = ["learner", "stage", "cues", "rotation"]
    found = results.tables["results"][keys].drop_duplicates().sort_values("learner", kind="stable")
    for key in found.itertuples(index=False):
        cells = [ResultKey._make([*key, curriculum]) for curriculum in curricula]
        ours = [mean(values) if len(values := results.cell(cell)) else None for cell in cells]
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
