import subprocess
import sys
from dataclasses import replace

import pytest

from server.admin.backup import back_up, last_backup
from study.errors import UserError
from study.settings import Settings
from study.storage.database import snapshot
from tests.server.commands import command
from tests.studies import add_participant

KILLED = """
import os, sys
from pathlib import Path
from server.admin.backup import back_up
from study.folder import open_study
back_up(open_study(sys.argv[1]), Path(sys.argv[2]), lambda *_: os.kill(os.getpid(), 9))
"""


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_backup_says_what_it_holds_never_overwrites_and_is_noted(study):
    add_participant(study)
    with snapshot(study.engine) as db:
        assert last_backup(db) is None
    out = study.folder / "copy"
    assert "a complete study with 1 real participant." in command(study, "backup", "--out", out)
    with pytest.raises(UserError, match="already exists"):
        back_up(study, out)
    with snapshot(study.engine) as db:
        assert last_backup(db) > 0


def test_a_backup_carries_the_studys_own_files_and_names_the_rest(study, tmp_path):
    carried = {"words.toml", "preregistration.md", "preregistrations/1.md", "animals/cat.png"}
    carried |= {"models.py", "mine/helpers.py", "payments/list.csv"}
    carried |= files_in(study.folder)
    for name in {*carried, ".env", "report/index.html", "venv/pyvenv.cfg", "venv/lib/big.py"}:
        (study.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (study.folder / name).touch()
    (tmp_path / "shared.py").touch()
    settings = Settings.model_validate({"learners": {"mine": {"kind": "../shared.py:Model"}}})
    back_up(study, study.folder / "earlier")
    made = back_up(replace(study, settings=settings), tmp_path / "copy")
    outside = f"models-from-elsewhere/{tmp_path.name}/shared.py"
    assert files_in(tmp_path / "copy") == carried | {"study.db", outside}
    assert made.left_out == [".env", "report"]


def test_an_interrupted_backup_leaves_nothing_and_a_killed_one_is_cleared_by_the_next(study):
    def interrupt(*_):
        raise KeyboardInterrupt

    backups = study.folder / "backups"
    with pytest.raises(KeyboardInterrupt):
        back_up(study, backups / "one", interrupt)
    assert list(backups.iterdir()) == []
    subprocess.run([sys.executable, "-c", KILLED, study.folder, backups / "two"])
    (leftover,) = backups.iterdir()
    assert leftover.name.startswith("unfinished-") and not list(leftover.rglob("study.toml"))

    def start_another(_name, done, _total):
        if done == 1:
            back_up(study, backups / "four")

    back_up(study, backups / "three", start_another)
    assert {path.name for path in backups.iterdir()} == {"three", "four"}
