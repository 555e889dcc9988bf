"""The preregistration as Markdown, under the headings that AsPredicted and OSF ask for."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.comparisons import Comparison, all_comparisons
from analysis.page import counted, listed, points
from analysis.prediction.tables import COMPARISON
from analysis.report import wording
from study.folder import Study
from study.settings import Settings
from study.storage.plans import departures, planned_values
from study.task.measures import GROUPS


def signed_document(
    study: Study,
    predictions: list[dict[str, Any]],
    people: int,
    earlier: Sequence[Any],
    now: float,
) -> tuple[str, str]:
    """The document, and the SHA-256 of all but its last line, which quotes it.

    `earlier` holds the rows of the `plans` table.
    """
    templates = Environment(
        loader=PackageLoader("analysis", "preregistration"),
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"counted": counted, "moment": _moment}
    settings, design = study.settings, study.settings.design
    planned = planned_values(settings, study.folder)
    body = templates.get_template("document.md").render(
        settings=settings,
        now=now,
        release=version("curriculab"),
        people=people,
        earlier=earlier,
        changes=departures(earlier[-1].settings, study) if earlier else [],
        hypotheses=[
            wording.hypothesis_sentence(Comparison.of(each, settings), each.expect)
            for each in settings.hypotheses
        ],
        contrasts=[" − ".join(pair) for pair in design.compared],
        kinds=listed([f"on {kind} cues" for kind in wording.probes_in(design)]),
        task=wording.task_sentences(design),
        procedure=wording.procedure_sentences(design),
        analysis=wording.analysis_sentences(
            settings, wording.probes_in(design), len(design.stages) > 1
        ),
        exclusions=list(wording.exclusion_rules(settings.exclusions).values()),
        predictions=predictions,
        predicted=_predicted(settings, predictions),
    )
    # Indented lines are code to Markdown, so these values need no escaping.
    values = ((key, json.dumps(value, ensure_ascii=False)) for key, value in planned.items())
    body += "".join(f"    {' '.join(key.split())} = {value}\n" for key, value in values) + "\n"
    digest = sha256(body.encode()).hexdigest()
    return f"{body}SHA-256 of every line above this one: {digest}\n", digest


def _predicted(settings: Settings, predictions: list[dict[str, Any]]) -> dict[str, list[str]]:
    """For each hypothesis or contrast, every model's estimate and interval."""
    design = settings.design
    rows = {f"H{n}": Comparison.of(each, settings) for n, each in enumerate(settings.hypotheses, 1)}
    if not rows:
        kinds = [measure for measure in design.measures if measure.cues not in GROUPS]
        every = all_comparisons(design.conditions, kinds, settings)
        rows = {wording.comparison_words(each): each for each in every}
    return {
        name: [_estimate(each, p["effects"]) for p in predictions] for name, each in rows.items()
    }


def _estimate(comparison: Comparison, effects: list[dict[str, Any]]) -> str:
    for row in effects:
        if all(row.get(key, "") == comparison.columns[key] for key in COMPARISON):
            interval = f"{points(row['ci_low'])} to {points(row['ci_high'])}"
            return f"{points(row['estimate'], '+')} ({interval})"
    return "not predicted"


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d at %H:%M} UTC"


def _as_text(value: object) -> str:
    """One line in which Markdown finds no link, tag, emphasis or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(str(value).split()))
