import errno
import os
from dataclasses import replace

import pytest
from sqlalchemy import URL

from server.admin.launch_check import problems
from study.settings import Settings
from study.storage.database import connect, migrate
from tests.server.actors import Lab
from tests.studies import curriculab, free_port, new_study


def found(study):
    return "\n".join(line for lines in problems(replace(study)).values() for line in lines)


def make_ready(folder, database_url=None):
    codes = {"completed": "C1", "failed_check": "C2"}
    settings = {"contact": "lab@example.org", "recruitment": {"prolific": codes}}
    study = new_study(folder, database_url=database_url, payment={"base": 3}, **settings)
    (folder / "consent.md").write_text("Approved text.")
    return study


def test_a_new_study_is_not_ready_and_a_prepared_one_is(study, tmp_path):
    said = curriculab("check", cwd=study.folder, ok=False)
    assert all(text in said for text in ("consent.md", "contact", "No recruiter"))
    assert not (study.folder / "study.db").exists()
    make_ready(tmp_path / "ready")
    said = curriculab("check", cwd=tmp_path / "ready")
    assert "Ready to launch" in said and 'note     On Prolific, give the action "Request a' in said


def test_looking_neither_migrates_nor_changes_the_database(tmp_path, database_url):
    study = make_ready(tmp_path, database_url)
    migrate(connect(study.database_url), "0001")
    assert "Migrations are pending" in found(study) and "Migrations are pending" in found(study)
    lab = Lab(study)
    before = lab.everything()
    assert (found(study), lab.everything()) == ("", before)


@pytest.mark.parametrize(
    ("recruitment", "complaint"),
    [
        ({"prolific": {"completed": "C"}}, "Set payment.base"),
        ({"prolific": {}}, "recruitment.prolific.completed still holds"),
        ({"sona": {"experiment_id": 1, "credit_token": "t"}}, "recruitment.sona.site still holds"),
        ({"prolific": {"completed": "C", "declined": "C"}}, "declined is the same as completed"),
    ],
)
def test_placeholder_and_repeated_codes_are_caught(study, recruitment, complaint):
    settings = Settings.model_validate({"recruitment": recruitment})
    assert complaint in found(replace(study, settings=settings))


def test_weak_and_exposed_secrets_are_caught(study):
    path = study.folder / "secrets.toml"
    path.write_text(f'secret_key = "{"ab" * 20}"\ndashboard_password = "password"')
    path.chmod(0o644)
    assert all(text in found(study) for text in ("secret_key in", "password in", "chmod 600"))


def test_an_unwritable_disk_and_database_are_caught(study, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Lab(study)
    monkeypatch.setattr(os, "fsync", full_disk)  # permissions would not stop root, as in CI
    assert "No space left" in found(study)
    name = f"file:{study.folder / 'study.db'}"
    read_only = URL.create("sqlite", database=name, query={"mode": "ro", "uri": "true"})
    assert "the database" in found(replace(study, database_url=read_only))


def test_an_unreachable_database_is_named_without_its_password(study):
    url = f"postgresql://lab:hunter2@127.0.0.1:{free_port()}/study"
    said = found(replace(study, database_url=url))
    assert "Cannot open the database" in said and "hunter2" not in said
