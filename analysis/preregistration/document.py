"""The preregistration as Markdown, under the headings that AsPredicted and OSF ask for."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.comparisons import Comparison, all_comparisons
from analysis.contrasts import TableRow
from analysis.page import counted, listed, points
from analysis.prediction.forecasts import power_words
from analysis.prediction.stored import stored_spread
from analysis.prediction.sweep import stored_ranges
from analysis.prediction.sweep_section import SweepSection
from analysis.prediction.tables import COMPARISON
from analysis.report import phrases
from analysis.simulated_studies import STUDIES
from study.folder import Study
from study.settings import Settings
from study.storage.planned_lists import Numbered
from study.storage.plans import departures
from study.task.measures import GROUPS


@dataclass(frozen=True)
class Draft:
    """All that a new version of the plan holds."""

    settings: Settings
    planned: dict[str, Any]
    """The values that reports are held to."""
    hypotheses: Numbered
    predictions: list[dict[str, Any]]
    power: list[TableRow]
    """The rows of `planned_power`."""
    people: int
    earlier: Sequence[Any]
    """The rows of the `plans` table."""
    changes: list[str]
    now: float


def changes_since(
    last: Any, study: Study, hypotheses: Numbered, predictions: list[dict[str, Any]]
) -> list[str]:
    """A sentence for each way in which a new version would differ from a row of `plans`."""
    found = departures(last.settings, study, hypotheses=hypotheses)
    said = [f"{key} was {planned}, and is now {now}." for key, planned, now in found]
    if last.document.partition("\n")[0] != f"# Preregistration: {_as_text(study.settings.title)}":
        said.append("The title has changed.")
    if last.predictions != predictions:
        said.append("The stored predictions have changed.")
    return said


def signed_document(draft: Draft) -> tuple[str, str]:
    """The document, and the SHA-256 of all but its last line, which quotes it."""
    templates = Environment(
        loader=PackageLoader("analysis", "preregistration"),
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "counted": counted,
        "moment": _moment,
        "explained": SweepSection.explained,
    }
    settings, design = draft.settings, draft.settings.design
    has_filler = any(map(design.filler_s, design.curricula))
    body = templates.get_template("document.md").render(
        **vars(draft),
        release=version("curriculab"),
        sentences={n: phrases.stated(each, settings) for n, each in draft.hypotheses.items()},
        phrases=phrases,
        contrasts=[" − ".join(pair) for pair in design.compared],
        kinds=listed([f"on {kind} cues" for kind in phrases.probes_in(design)]),
        task=phrases.task_sentences(design),
        procedure=phrases.procedure_sentences(design),
        analysis=phrases.analysis_sentences(
            settings, phrases.probes_in(design), len(design.stages) > 1
        ),
        exclusions=list(phrases.exclusion_rules(settings.exclusions, has_filler).values()),
        predicted=_predicted(draft),
        sweep=SweepSection(stored_ranges(draft.predictions), settings, draft.hypotheses),
        powers=_powers(draft),
        spread=stored_spread(draft.predictions),
        STUDIES=STUDIES,
    )
    # Indented lines are code to Markdown, so these values need no escaping.
    values = ((key, json.dumps(value, ensure_ascii=False)) for key, value in draft.planned.items())
    body += "".join(f"    {' '.join(key.split())} = {value}\n" for key, value in values) + "\n"
    digest = sha256(body.encode()).hexdigest()
    return f"{body}SHA-256 of every line above this one: {digest}\n", digest


def _powers(draft: Draft) -> dict[str, str]:
    """For each hypothesis or contrast, its power in words."""
    names = [f"H{n}" for n, each in draft.hypotheses.items() if not each.parameter] or [
        phrases.comparison_words(Comparison.in_row(row)) for row in draft.power
    ]
    return {name: power_words(row) for name, row in zip(names, draft.power, strict=True)}


def _predicted(draft: Draft) -> dict[str, list[str]]:
    """For each hypothesis or contrast, every model's estimate and interval."""
    settings, design, rows = draft.settings, draft.settings.design, {}
    for number, each in draft.hypotheses.items():
        if not each.parameter:
            comparison = Comparison.of(each, settings)
            rows[f"H{number}: {phrases.comparison_words(comparison)}"] = comparison
    if not rows:
        kinds = [measure for measure in design.measures if measure.cues not in GROUPS]
        every = all_comparisons(design.conditions, kinds, settings)
        rows = {phrases.comparison_words(each): each for each in every}
    return {
        name: [_estimate(each, p["effects"]) for p in draft.predictions]
        for name, each in rows.items()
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
