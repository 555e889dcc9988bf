"""Every number and label on a study's pages must follow from its tables, whatever its history.

Each example predicts, preregisters, collects too few or enough people, runs a model on some of
them, edits its plan, and reports. The pages are then read as text.
"""

import html
import re
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sqlalchemy import insert

from analysis import output, prediction, report, simulated_studies
from analysis.prediction.cost import SampleCost
from analysis.prediction.spread import Spread
from analysis.preregistration import preregister
from study.settings.analysis import Analysis
from study.storage import tables
from study.storage.database import transaction
from study.task.grid import CELLS
from tests.analysis.planted import TRIALS, count_table
from tests.analysis.yoking import add_model
from tests.studies import add_participant, new_study

CONDITIONS = [(c, r) for r in ("unrotated", "scrambled") for c in ("blocked", "interleaved")]
DESIGN = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated", "scrambled"]}
SUBJECTS = [
    {"contrast": "blocked-interleaved", "rotation": rotation, "cues": cues}
    for rotation, cues in [
        ("unrotated", "novel"),
        ("scrambled", "novel"),
        ("unrotated-scrambled", "study"),
        ("unrotated", "study"),
    ]
]
SIGNS = {"positive": 1, "negative": -1, "none": 0}
UNJUDGED = ("too few", "floor", "ceiling")

skills = st.sampled_from([(0.8, 0.3, 0.02, 0.02), (0.4, 0.7, 0.5, 0.5), (0.5, 0.5, 0.9, 0.1)])
histories = st.fixed_dictionaries(
    {
        "expects": st.tuples(*[st.sampled_from(list(SIGNS))] * 3),
        "edits": st.sets(st.sampled_from(["drop", "turn", "add", "register again"])),
        "sizes": st.sampled_from([(6, 6, 6, 6), (7, 5, 0, 3)]),
        "planned": st.sampled_from([6, 20]),
        "covered": st.sampled_from([8, 20, 99]),
        "people": skills,
        "model": skills,
        "checked": st.booleans(),
    }
)
USUAL = {"expects": ("negative", "none", "positive"), "sizes": (6,) * 4, "checked": False}
USUAL |= {"people": (0.8, 0.3, 0.02, 0.02), "model": (0.8, 0.3, 0.02, 0.02)}


@pytest.fixture(scope="module", autouse=True)
def quickly():
    """No figure is drawn, and power is rough."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_draw", lambda *_: {})
        patch.setattr(prediction, "_draw", lambda *_: {"effects": Figure()})
        patch.setattr(output, "save", lambda *_: "data:,")
        patch.setattr(simulated_studies, "STUDIES", 40)
        yield


@settings(max_examples=4, phases=[Phase.explicit, Phase.generate])
@given(histories)
@example(USUAL | {"edits": set(), "planned": 6, "covered": 99})
@example(USUAL | {"edits": {"drop", "turn", "add", "register again"}, "planned": 20, "covered": 20})
def test_every_number_and_label_follows_from_the_tables(history):
    with TemporaryDirectory() as folder:
        first = [s | {"expect": e} for s, e in zip(SUBJECTS, history["expects"], strict=False)]
        study = new_study(
            Path(folder),
            design=DESIGN | {"rounds": 1},
            analysis={"hypotheses": first},
            recruitment={"per_condition": history["planned"]},
            comprehension={} if history["checked"] else {"questions": []},
        )
        predicted = predict(study, history["model"])
        check_prediction(predicted, dict(enumerate(first, 1)))
        preregister(study)
        check_document(study, predicted, dict(enumerate(first, 1)), history)

        collect(study, history)
        now, edits = dict(enumerate(first, 1)), history["edits"]
        if "turn" in edits:
            now[3] = now[3] | {"expect": "negative" if now[3]["expect"] == "none" else "none"}
        if "drop" in edits:
            del now[1]
        if "add" in edits:
            now[4] = SUBJECTS[3] | {"expect": "positive"}
        analysis = Analysis(hypotheses=list(now.values()))
        study = replace(study, settings=study.settings.model_copy(update={"analysis": analysis}))
        if "register again" in edits:
            preregister(study)
            text = (study.folder / "preregistration.md").read_text(encoding="utf-8")
            assert re.findall(r"\*\*H(\d)\.\*\* [BI]\w+ [^t]", text) == list(map(str, now))
        found = report.write_report(study, study.folder / "report")
        check_plan(found, now, history)
        check_first_screen(found, now)
        check_ranking(found)
        study.engine.dispose()


def predict(study, skill):
    rng = np.random.default_rng(1)
    counts = {
        (cues, *condition): rng.binomial(TRIALS, mean, 6)
        for cues in ("novel", "A")
        for condition, mean in zip(CONDITIONS, skill, strict=True)
    }
    trials, cost = count_table(m=counts).assign(round=1), SampleCost(study.settings, 600)
    out = study.folder / "prediction"
    return prediction.write_prediction(study, trials, {"m": ""}, Spread.assumed(0.2), cost, out)


def collect(study, history):
    rng, people = Random(1), []
    with transaction(study.engine) as db:
        design = study.settings.design.model_dump(mode="json")
        db.execute(insert(tables.designs), {"id": "ours", "settings": design})
    for turn in range(max(history["sizes"])):
        for condition, size, skill in zip(
            CONDITIONS, history["sizes"], history["people"], strict=True
        ):
            own = skill * rng.uniform(0.7, 1.1)

            def click(_, target, own=own):
                return target if rng.random() < own else (0, 3.4)

            if turn < size:
                people.append(
                    add_participant(study, *condition, rng.random(), click, design="ours")
                )
    add_model(study, "whole", people, lambda trial: trial.cell if rng.random() < 0.5 else CELLS[0])
    add_model(study, "part", people[: history["covered"]], lambda _: rng.choice(CELLS))


def text_of(markup):
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).replace("−", "-").split())
    assert not re.search(r"\b(nan|inf|null)\b|\bNone\b|<NA>", text)
    return text


def cells(markup):
    """Each table row's cells, as text."""
    rows = re.split(r"<tr>", re.sub(r"<thead>.*?</thead>", "", markup, flags=re.DOTALL))[1:]
    return [list(map(text_of, re.split(r"(?=<t[dh][ >])", row)[1:])) for row in rows]


def numbers(text):
    return [
        float(each)
        for each in re.findall(r"[-+]?\d[\d,]*\.?\d*", text.replace(", ", " ").replace(",", ""))
    ]


def shows(text, *values, within=0.5):
    return numbers(text) == pytest.approx(list(values), abs=within + 1e-9)


def row_of(table, **where):
    for column, value in where.items():
        table = table[table[column] == value]
    return table.iloc[0] if len(table) else None


def effect_of(results, learner, hypothesis):
    table = results.interactions if "-" in hypothesis["rotation"] else results.effects
    return row_of(table, learner=learner, rotation=hypothesis["rotation"], cues=hypothesis["cues"])


def power_of(results, source, hypothesis):
    where = {key: hypothesis[key] for key in ("rotation", "cues")}
    return row_of(results.power, effect_from=source, **where)


def check_claim(words, hypothesis):
    claims = {"Blocked beats|is higher": 1, "Interleaved beats|is lower": -1, "equally|alike": 0}
    said = [sign for pattern, sign in claims.items() if re.search(pattern, words)]
    assert said == [SIGNS[hypothesis["expect"]]]


def check_prediction(results, hypotheses):
    sections = re.findall(r"<h3>(.*?)</h3>(.*?)(<table.*?</table>)", results.page.read_text(), re.S)
    assert [int(heading[1]) for heading, *_ in sections] == list(hypotheses)
    for (heading, basis, table), hypothesis, printed in zip(
        sections, hypotheses.values(), results.findings, strict=False
    ):
        check_claim(heading, hypothesis)
        smallest, own = (
            power_of(results, s, hypothesis) for s in ("the smallest that matters", "m")
        )
        effect, (first, model) = effect_of(results, "m", hypothesis), cells(table)
        at_floor = hypothesis | {"expect": ""} == SUBJECTS[1] | {"expect": ""}
        for words in text_of(basis), text_of(printed):
            assert re.search("[Pp]oints (are|of) blocked - interleaved", words)
            assert ("stay at floor" if at_floor else "deviation of 20 points") in words
        assert not at_floor or smallest.power == own.power == 0
        assert at_floor or shows(first[1], 10 * SIGNS[hypothesis["expect"]])
        assert shows(model[1], 100 * effect.estimate, within=0.05)
        assert shows(model[2], 100 * effect.ci_low, 100 * effect.ci_high, within=0.05)
        sign = SIGNS[hypothesis["expect"]]
        opposite = max(sign * effect.ci_low, sign * effect.ci_high) < 0
        assert own.limit or ("the opposite" in model[1]) == ("the opposite" in printed) == opposite
        for shown, row in (first, smallest), (model, own):
            assert shows(shown[4], 100 * row.power)
            assert shows(shown[5], *([] if pd.isna(row.needed) else [row.needed]))


def check_document(study, predicted, hypotheses, history):
    text = (study.folder / "preregistration.md").read_text(encoding="utf-8").replace("−", "-")
    assert ("comprehension check" in text) == history["checked"]
    assert f"has {history['planned']} usable participants, {4 * history['planned']} in all" in text
    assert "protected exceedance probability" in text
    for number, hypothesis in hypotheses.items():
        claim, power = re.findall(rf"\*\*H{number}\.\*\* (.*)", text)
        check_claim(claim, hypothesis)
        row = power_of(predicted, "the smallest that matters", hypothesis)
        effect = [10] * abs(SIGNS[hypothesis["expect"]])
        assert shows(power, *([] if row.limit else [*effect, 100 * row.power, 20]))
        [cell] = re.findall(rf"\| H{number}: blocked - interleaved, .*? \| (.*?) \|", text)
        own = effect_of(predicted, "m", hypothesis)
        assert shows(cell, *(100 * own[["estimate", "ci_low", "ci_high"]]), within=0.05)


def check_plan(results, hypotheses, history):
    page, edits = text_of(results.page.read_text().partition("</style>")[2]), history["edits"]
    top, methods = page.partition("Accuracy and learning")[0], page.partition("for a paper")[2]
    changes = {"drop": "H1", "turn": "H3.expect", "add": "H4"}
    expected = [key for edit, key in changes.items() if edit in edits]
    assert re.findall(r"(H\d\S*) was (?:\{|\"|not set)", top) == expected
    assert ("is dropped" in top) == ("drop" in edits)
    again, short = (
        expected and "register again" in edits,
        set(history["sizes"]) != {history["planned"]},
    )
    assert ("no departure" in top) == (not short and (not expected or bool(again)))
    for text in top, methods:
        sizes = re.findall(r"plan was for (\d+) a condition, and there are ([\d to]+)\.", text)
        ends = sorted({min(history["sizes"]), max(history["sizes"])})
        assert [numbers(" ".join(each)) for each in sizes] == [[history["planned"], *ends]] * short
    marks = dict.fromkeys(hypotheses, "")
    for edit, number, words in ("turn", 3, "changed"), ("add", 4, "added"):
        if edit in edits:
            marks[number] = f"{words} after the data" if again else "not in the plan"
    own = results.hypotheses.query("learner == 'human'")
    assert dict(zip(own.hypothesis, own.unplanned, strict=True)) == marks
    assert re.findall(r"H(\d) was ([acn][a-z ]+(?:data|plan))\.", methods) == [
        (str(number), mark) for number, mark in marks.items() if mark
    ]


def check_first_screen(results, hypotheses):
    screen = re.search(r'id="first-screen".*?</table>', results.page.read_text(), re.S)[0]
    rows, verdicts = cells(screen), {"whole": [], "part": []}
    for (number, hypothesis), shown in zip(hypotheses.items(), rows, strict=False):
        tested = row_of(results.hypotheses, learner="human", hypothesis=number)
        assert shown[0].startswith(f"H{number}: ") and shown[1].startswith(tested.conclusion)
        assert re.findall(r"\w+ after the data|not in the plan", shown[0]) == [
            *filter(None, [tested.unplanned])
        ]
        check_claim(shown[0], hypothesis)
        for learner, cell in zip(["human", *verdicts], shown[2:], strict=True):
            where = {key: hypothesis[key] for key in ("rotation", "cues")}
            row = effect_of(results, learner, hypothesis)
            gap, values = row_of(results.differences, learner=learner, **where), []
            if row is not None:
                values = [row.estimate] + [row.ci_low, row.ci_high] * (row.verdict not in UNJUDGED)
            if gap is not None and gap.n < tested.n:
                values += [gap.n / 100, gap.participants_effect]
            assert shows(cell, *(100 * value for value in values))
            verdicts.get(learner, []).append(check_mark(cell, gap))
    for subject, people, *models in rows[len(hypotheses) :]:
        cues, rotation = re.fullmatch(r"Accuracy on (\w+) cues, (\w+)", subject).groups()
        own = results.participant_accuracy.query(
            f"learner == 'human' and cues == '{cues}' and rotation == '{rotation}'"
        )
        assert shows(people, 100 * own.accuracy.mean(), within=1)
        for learner, cell in zip(verdicts, models, strict=True):
            row = row_of(results.levels, learner=learner, cues=cues, rotation=rotation)
            theirs = [row.n, 100 * row.participants_accuracy] * int(row.n < len(own))
            assert shows(cell, 100 * row.model_accuracy, *theirs, within=1)
            verdicts[learner].append(check_mark(cell, row))
    for learner, found in verdicts.items():
        said = re.search(rf"{learner}</span></b>(.*?)\.</span>", results.page.read_text())[1]
        apart = sum(map(int, re.findall(r"(?:accurate|differs) on (\d+)", said)))
        assert apart == sum(each in ("positive", "negative") for each in found)
        unjudged = [len(found)] if "too few" in said else re.findall(r"compared on (\d+)", said)
        assert sum(map(int, unjudged)) == sum(each in UNJUDGED for each in found)
        for words, verdict in ("matches them on", "equivalent"), ("undecided on", "unclear"):
            assert re.findall(rf"{words} (\d+)", said) in ([], [str(found.count(verdict))])


def check_mark(cell, gap):
    verdict = "too few" if gap is None else gap.verdict
    assert ("differs" in cell) == (verdict in ("positive", "negative"))
    assert ("matches" in cell) == (verdict == "equivalent")
    assert ("may differ" in cell) == (verdict == "unclear")
    return verdict


def check_ranking(results):
    found = re.findall(
        r'<table class="stacking ranking">.*?</table>', results.page.read_text(), re.S
    )
    within = [rows for _, rows in results.ranking_by_rotation.groupby("rotation", sort=False)]
    for table, ranking in zip(found, [results.ranking, *within], strict=True):
        first = row_of(ranking.dropna(subset="rank"), rank=1)
        for shown, row in zip(cells(table), ranking.itertuples(), strict=True):
            gain, gap = numbers(shown[1])[0], numbers(shown[2])[0]
            beside = re.search(r"first model gains (\S+)", shown[2])
            assert shown[0].startswith(row.learner) and gain == pytest.approx(row.gain, abs=5.1e-4)
            assert gap == pytest.approx(
                gain - float(beside[1] if beside else first.gain), abs=16e-4
            )
            for cell, share in (shown[4], row.frequency), (shown[5], row.exceedance):
                assert shows(cell, *([] if pd.isna(share) else [100 * share]), within=1)
