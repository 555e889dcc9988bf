import re

import pytest

from study.errors import UserError
from study.folder import create_study, open_study
from study.settings import Settings
from study.settings.design import PRESETS, Design
from study.settings.presets import preset_settings
from study.settings.writing import commented_toml
from study.task.curricula import Curriculum, Layout

OWN = "[design.curriculum.mine]\n"
HYPOTHESIS = """[[analysis.hypotheses]]
contrast = "Blocked-interleaved"
rotation = "scrambled"
cues = "a"
expect = "negative"
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "study.toml").write_bytes(text.encode(encoding))
    return open_study(tmp_path).settings


@pytest.mark.parametrize("preset", PRESETS)
def test_a_new_study_reads_back_as_its_preset(tmp_path, preset):
    settings = preset_settings(preset)
    assert settings.hypotheses
    assert not settings.untestable
    assert create_study(tmp_path, settings).settings == settings


def test_the_commented_out_lines_are_the_defaults(tmp_path):
    text = re.sub(r"(?m)^# (?!\w+ =$)", "", commented_toml(Settings()))
    found = read(tmp_path, text)
    assert found.recruitment.prolific.completed == "REPLACE_ME"
    assert found.model_copy(update={"recruitment": Settings().recruitment}) == Settings()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[design]\nrounds = 0", "design.rounds = 0: should be greater than or equal to 1"),
        ("[design]\nrounds = true", "design.rounds = True: should not be true or false"),
        ("[design]\nRounds = 3", "design.Rounds is not a setting. Did you mean rounds?"),
        ("[desing]", "Did you mean design? Allowed here: format, title"),
        ('[design]\ncurricula = ["random"]', "one of aligned, misaligned, blocked, interleaved"),
        ('[design]\ncurricula = "blocked"', "should be a valid list in [brackets]"),
        ('[design]\nrotations = ["rotated", "Rotated"]', "should not list anything twice"),
        ('[design]\nanimals = ["cat"]', "at least 5 items"),
        ("[design]\nhit_radius = nan", "design.hit_radius = nan"),
        ("[design]\nhit_radius = 0,5", "decimals take a point"),
        ("[design]\nrounds = 200\nrepeats = 9", "the limit is 5000"),
        (OWN + 'cells = "ring"\norder = 3', "design.curriculum.mine.cells = 'ring'"),
        (OWN + 'cells = "cross"', "design.curriculum.mine.order: Field required"),
        (OWN + 'cells = "cross"\norder = 0', "design.curriculum.mine.order = 0: should be"),
        (OWN + 'cells = "cross"\norder = true', "design.curriculum.mine.order = True"),
        (OWN + 'cells = "cross"\norder = []', "design.curriculum.mine.order = []"),
        (OWN + 'cells = "cross"\norder = [[2]]', "design.curriculum.mine.order = [[2]]"),
        (OWN + f'cells = "cross"\norder = {[1] * 15}', "mine.order lists 15 orders"),
        (OWN + 'cells = "cross"\norder = 2\nordre = 2', "Did you mean order?"),
        ('[design.curriculum.blocked]\ncells = "cross"\norder = 2', "blocked is built in"),
        ('[design.curriculum."=a"]\ncells = "cross"\norder = 2', "should be a name of up to"),
        ('[design]\ncontrasts = [["blocked", "mine"]]', "design.contrasts has ['blocked', 'mine']"),
        ('[design]\ncontrasts = [["blocked", "blocked"]]', "two different curricula"),
        (HYPOTHESIS.replace("interleaved", "mixed"), "analysis.hypotheses[1].contrast"),
        (HYPOTHESIS.replace("scrambled", "turned"), "analysis.hypotheses[1].rotation = 'turned'"),
        (HYPOTHESIS.replace('"a"', '"E"'), "analysis.hypotheses[1].cues = 'E'"),
        ("[analysis]\nsmallest_effect = 10", "0.1 is 10 points"),
        ("title = “Hunt”", "line 1"),
        ("[recruitment.prolific]\ncode = 'X'", "Allowed here: completed, declined"),
        ("format =\xa01", "no-break spaces"),
        ("\n", "is empty"),
        ("format = 2", "format = 2: should be 1"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(tmp_path, text, expected):
    with pytest.raises(UserError, match=r"study\.toml") as error:
        read(tmp_path, text)
    assert expected in str(error.value)
    assert "\n" not in str(error.value)


def test_a_byte_order_mark_windows_lines_and_capitals_change_nothing(tmp_path):
    clean = read(tmp_path, '[design]\ncurricula = ["blocked"]\nrotations = ["rotated"]')
    typed = '[design]\r\n\r\ncurricula = ["Blocked "]\r\nrotations = ["ROTATED"]\r\n'
    assert read(tmp_path, typed, "utf-8-sig") == clean


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(UserError, match="not UTF-8"):
        read(tmp_path, 'title = "Schatzsuche für alle"', "cp1252")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "consent.md").write_text("mine")
    with pytest.raises(UserError, match=r"already holds consent\.md"):
        create_study(tmp_path, Settings())
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("consent.md", "mine")]


def test_a_written_study_file_reads_back_with_every_changed_value(tmp_path):
    changed = Settings.model_validate(
        {
            "recruitment": {"prolific": {"completed": "C1"}, "connect": {"full": "C2"}},
            "design": {"curriculum": {"late-blocks": {"cells": "cross", "order": [2, "blocked"]}}},
            "learners": {"slow": {"kind": "network", "storing": 0.3}},
            "device": {"min_width": 0},
            "questionnaire": {"questions": []},
            "network": {"metalearning": {"max_steps": 7}},
            "language": {"formats": {"chat": {"instruction": "Go."}, "mine": {"chat": True}}},
        }
    )
    assert create_study(tmp_path, changed).settings == changed


def test_a_new_file_leaves_out_networks_and_prompts_so_that_their_tables_can_be_added(tmp_path):
    text = commented_toml(preset_settings("standard"))
    assert not re.search(r"\[(network|language)", text)
    found = read(tmp_path, f"{text}[network.yoked]\nsteps = 2\n[language]\nreply_tokens = 9\n")
    assert (found.network.yoked.steps, found.language.reply_tokens) == (2, 9)


def test_a_value_that_overrides_the_papers_network_is_written_even_if_it_is_the_usual(tmp_path):
    changed = Settings(network={"preset": "paper", "architecture": {"layers": 4}})
    assert create_study(tmp_path, changed).settings == changed


def test_the_guessed_duration_counts_responses_pauses_and_feedback():
    # 350 × 2.4 s, 126 × 1.5 s and 224 × 0.375 s make 18.55 minutes.
    assert PRESETS["standard"].guessed_minutes == 24


def test_tables_can_be_appended_to_a_new_studys_file(tmp_path):
    text = commented_toml(preset_settings("short")).replace('"misaligned",', '"Mine",', 1)
    found = read(tmp_path, f'{text}{OWN}cells = "Middle"\norder = ["Blocked", 3]\n{HYPOTHESIS}')
    assert found.design.definitions["mine"] == Curriculum(Layout.MIDDLE, ("blocked", 3))
    assert found.design.compared == (("blocked", "interleaved"), ("aligned", "mine"))
    assert [h.contrast for h in found.hypotheses] == ["blocked-interleaved"] * 2
    assert "hypotheses[1]: aligned-misaligned is not among" in found.untestable[0]
    assert "hypotheses[5]: design.rotations lacks scrambled" in found.untestable[2]


def test_a_designs_hash_covers_the_curricula_that_it_runs_and_not_its_contrasts():
    def hashed(order, spare=1, **more):
        own = {"mine": {"cells": "cross", "order": order}, "x": {"cells": "cross", "order": spare}}
        return Design(curricula=("blocked", "mine"), curriculum=own, **more).hashable()

    assert hashed(2) == hashed(2, spare=5, contrasts=[("mine", "blocked")]) != hashed(3)


def test_an_own_curriculum_is_compared_with_one_that_differs_in_order_alone():
    own = {"threes": {"cells": "cross", "order": 3}}
    design = Design(curricula=(*Design().curricula, "threes"), curriculum=own)
    assert design.compared[-1] == ("blocked", "threes")
    assert Design(curricula=("threes",), curriculum=own).compared == ()
