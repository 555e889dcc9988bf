"""Each type of question, from the study file through the server to the exports."""

import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.export import export_trials
from server.api.responses import study_info
from server.rehearsal.bot import _reply
from study.errors import UserError
from study.folder import open_study
from study.settings.questionnaire import Item, Questionnaire
from tests.server.actors import Lab
from tests.studies import new_study

ITEMS = [
    "Anything else?",
    {"prompt": "Hand | <b>", "type": "choice", "options": ["left", "=both"], "required": True},
    {"prompt": "Mood", "type": "scale", "min": -3, "max": 3, "labels": ["low", "high"]},
    {"prompt": "Age", "type": "number", "min": 18, "max": 110, "required": True},
]
ASKED = Questionnaire(questions=ITEMS)


def test_replies_are_checked_stored_exported_on_request_and_erased(open_lab, tmp_path):
    lab = open_lab(questionnaire={"questions": ITEMS})
    person = lab.visitor().start().play()
    good = ["Fun", "1", "-3", "23.5"]
    for index, bad in (1, ""), (1, "2"), (1, "-1"), (2, "4"), (2, "0.5"), (3, "17"), (3, "nan"):
        person.post("finish", {"replies": [*good[:index], bad, *good[index + 1 :]]}, 400)
    person.post("finish", {"replies": good, "questionnaire_version": "of other questions"}, 400)
    replies = person.finish(good).row.questionnaire
    assert list(replies.values()) == ["Fun", "=both", -3, 23.5]
    assert ASKED.comments(replies) == {"Anything else?": "Fun"}

    wider = [*ITEMS[:2], ITEMS[2] | {"min": -5}, ITEMS[3]]
    lab = lab.restarted(questionnaire={"questions": wider})
    lab.visitor().start().play().finish(["", "0", "", "40"])
    out, file = tmp_path / "out", tmp_path / "out/data/task-questionnaire_data.csv"
    export_trials(lab.study, out, "psych-ds", free_text=True)
    table = pd.read_csv(file).set_index(["participant", "type"]).loc[person.id]
    assert table.reply.dropna().tolist() == ["Fun", "'=both"]
    assert table.number.dropna().to_dict() == {"scale": -3, "number": 23.5}
    codebook = (out / "codebook.md").read_text()
    [version] = person.row.wordings
    assert f"| Mood | scale | no | -3 to 3; -3 = low; 3 = high | {version} |" in codebook
    assert "| -5 to 3;" in codebook and "| yes | at least 18, at most 110 |" in codebook
    assert r"| Hand \| \<b\> | choice | yes | left; =both |" in codebook

    export_trials(lab.study, out, "psych-ds")
    assert not file.exists()
    person.withdraw()
    export_trials(lab.study, tmp_path / "t.parquet", free_text=True)
    assert pd.read_parquet(tmp_path / "t-questionnaire.parquet").number.dropna().tolist() == [40]


def test_the_study_file_keeps_items_and_bots_can_answer_them(tmp_path):
    required = [{"prompt": "Why?", "required": True}, ITEMS[1], ITEMS[2] | {"required": True}]
    required.append({"prompt": "Debt", "type": "number", "max": -0.5, "required": True})
    lab = Lab(new_study(tmp_path, questionnaire={"questions": required}))
    assert open_study(tmp_path).settings.questionnaire == Questionnaire(questions=required)
    items = study_info(lab.app.config["SITE"], "", lab.study.settings.payment).questionnaire
    bot = lab.visitor().start().play().finish(map(_reply, items))
    assert list(bot.row.questionnaire.values()) == ["simulated", "left", -3, -0.5]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ('options = ["a", "b"]', 'options goes only with type = "choice"'),
        ('type = "choice", options = ["a"]', "at least two options"),
        ('type = "scale", max = 7', "whole numbers for min and max"),
        ('type = "scale", min = 0, max = 100', "at most 11 points"),
        ('type = "scale", min = 1, max = 5, labels = ["a", "b", "c"]', "or all 5 points"),
        ('type = "number", min = 5, max = 1', "min should be below max"),
        ('type = "number", min = "low"', "valid number"),
        ('type = "likert"', "'text', 'choice', 'scale' or 'number'"),
        ("requierd = true", "Did you mean required?"),
    ],
)
def test_a_bad_item_is_named(tmp_path, item, cause):
    text = f'[questionnaire]\nquestions = ["Why?", {{prompt = "How?", {item}}}]'
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(UserError, match=rf"questionnaire\.questions\[2\].*{re.escape(cause)}"):
        open_study(tmp_path)


@given(st.text() | st.floats().map(str) | st.integers().map(str))
def test_a_field_is_refused_or_read_as_one_of_its_items_answers(field):
    allowed = {"choice": ["left", "=both"], "scale": [None, *range(-3, 4)]}
    for item in map(Item.model_validate, ITEMS[1:]):
        try:
            reply = item.read(field)
        except ValueError:
            continue
        assert 18 <= reply <= 110 if item.type == "number" else reply in allowed[item.type]
