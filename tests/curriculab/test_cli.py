import csv
import os
import resource

import pytest
import typer

from curriculab.cli import app
from tests.studies import add_participant, curriculab

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_explains_itself(name):
    assert COMMANDS[name].help
    assert [option.name for option in COMMANDS[name].params if not option.help] == []


def test_schedule_prints_a_studys_trials_and_the_same_seed_repeats_them(study):
    arguments = "schedule", "--curriculum", "Aligned", "--rotation", "rotated", "--seed", 3
    printed = curriculab(*arguments, "--study", study.folder)
    rows = list(csv.DictReader(printed.splitlines()))
    assert (
        ",".join(rows[0])
        == "trial,round,phase,group,colour,animal,target_x,target_y,stage,session,pause_s"
    )
    assert [row["group"] for row in rows] == 2 * (5 * ["A"] + 4 * ["B"] + 16 * ["novel"])
    assert printed == curriculab(*arguments, cwd=study.folder)


def test_a_terminal_that_lacks_a_character_is_no_crash(tmp_path):
    plain = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "Made f?r" in curriculab("init", "für", cwd=tmp_path, env=plain)


def test_a_folder_that_is_no_study_is_named(tmp_path):
    assert "has no study.toml" in curriculab("report", cwd=tmp_path, ok=False)


def test_a_database_that_cannot_grow_is_a_message(study, monkeypatch):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or the limit would truncate a cached file
    add_participant(study)
    said = curriculab("backup", cwd=study.folder, preexec_fn=little_room, ok=False)
    assert "the database failed" in said
    assert list((study.folder / "backups").iterdir()) == []


def test_a_users_scripts_in_the_current_folder_are_never_imported(study):
    for name in "analysis", "study", "server", "numpy", "signal":
        (study.folder / f"{name}.py").write_text("raise RuntimeError('imported')")
    assert "once" in curriculab("rehearse", "--participants", 1, cwd=study.folder)
    assert "50 rows" in curriculab("export", "--out", "trials.csv", cwd=study.folder)
