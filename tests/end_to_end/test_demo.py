import pytest

from analysis.hypotheses import hypotheses
from analysis.trials import load_trials
from curriculab.commands.demo import PARTICIPANTS, _demo_study, demo
from server.rehearsal.seeded import add_seeded_participants
from study.errors import UserError
from tests.studies import new_study


def test_the_demos_participants_are_the_same_every_time_even_if_it_is_interrupted(tmp_path):
    whole, resumed = (new_study(tmp_path / name) for name in ("whole", "resumed"))
    add_seeded_participants(whole, 8)
    add_seeded_participants(resumed, 3)
    add_seeded_participants(resumed, 8)
    trials = load_trials(whole)
    assert trials.equals(load_trials(resumed))
    assert set(trials.source) == {"simulated"}
    assert list(trials.groupby(["curriculum", "rotation"]).participant.nunique()) == [1] * 8


def test_the_demo_has_enough_participants_for_a_verdict(tmp_path):
    study = _demo_study(tmp_path).open()
    add_seeded_participants(study, PARTICIPANTS)
    assert set(hypotheses(load_trials(study), study.settings).conclusion) == {"supported"}


def test_the_demo_leaves_a_real_study_alone(study):
    with pytest.raises(UserError, match="not a demo"):
        demo(study.folder)
    assert not (study.folder / "study.db").exists()
