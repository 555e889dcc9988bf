"""What a withdrawal's search of the study's folder cannot see."""

import tarfile

import pandas as pd
import pytest

from analysis.export import export_trials
from model_runner.language.replies import Reply, ReplyCache
from server.admin.backup import back_up
from server.admin.copies import find_copies
from server.admin.erasure import withdraw_everywhere
from study.errors import UserError
from tests.studies import add_participant


def withdrawing(study, person):
    """A progress callback, at whose first call somebody withdraws."""
    waiting = [person]
    return lambda *_: waiting and withdraw_everywhere(study, waiting.pop(), copies=True)


@pytest.mark.parametrize("name", ["backup", "trials.csv", "trials.parquet", "trials.jsonl"])
def test_a_copy_that_is_under_way_does_not_keep_somebody_who_withdraws(lab, name):
    study = lab.study
    leaver, stayer = add_participant(study), add_participant(study, seed=1)
    write = back_up if name == "backup" else export_trials
    write(study, study.folder / name, progress=withdrawing(study, leaver))
    [copy] = find_copies(study, frozenset([leaver, stayer]))
    assert copy.people == {stayer}


def test_an_export_whose_only_person_withdraws_is_named(study):
    leaver = add_participant(study)
    with pytest.raises(UserError, match=r"trials\.csv withdrew .* Delete it"):
        export_trials(study, study.folder / "trials.csv", progress=withdrawing(study, leaver))


def test_what_could_not_be_searched_is_named(study):
    folder, leaver = study.folder, add_participant(study)
    add_participant(study, seed=1)
    back_up(study, folder / "backups/one")
    for name in "trials.csv", "trials.parquet":
        export_trials(study, folder / name)
    for kind in "xz", "bz2":
        with tarfile.open(folder / f"data.tar.{kind}", f"w:{kind}") as archive:
            archive.add(folder / "trials.csv")
    with tarfile.open(folder / "nested.tar.gz", "w:gz") as archive:
        archive.add(folder / "data.tar.xz")
    table = pd.read_csv(folder / "trials.csv")
    table.to_csv(folder / "unicode.txt", encoding="utf-16")
    table.rename(columns={"participant": "subject"}).to_parquet(folder / "renamed.parquet")
    ReplyCache(folder).add("key", Reply("<think>The red frog was at 1 2</think>1 3"))

    said = " ".join(withdraw_everywhere(study, leaver, copies=True))
    unsearched = "data.tar.bz2, data.tar.xz, nested.tar.gz, renamed.parquet, unicode.txt"
    assert f"Check each yourself: {unsearched}." in said
    assert "still in cache/replies-v1.db" in said
