import pytest

from server.stimuli.pictures import BUILT_IN
from study.errors import UserError
from tests.server.actors import Lab
from tests.studies import new_study

THREES = {"cells": "cross", "order": 3}


def test_the_design_is_frozen_once_a_person_enrols(lab):
    lab = lab.restarted(design={"rounds": 3})
    rival = lab.restarted(design={"rounds": 4})
    lab.visitor().start()
    with pytest.raises(UserError, match=r"participants \(1\): rounds was 3, now 4"):
        lab.restarted(design={"rounds": 4})
    rival.visitor().arrive().consent(status=503)
    assert lab.restarted(recruitment={"per_condition": 60}).visitor().start().run["stage"] == "task"

    (lab.study.folder / "animals").mkdir()
    (lab.study.folder / "animals" / "Cat.SVG").write_text((BUILT_IN / "dog.svg").read_text())
    with pytest.raises(UserError, match=r"a picture in animals/ differs \(cat\)"):
        lab.restarted()


def test_a_definition_is_frozen_but_not_the_contrasts_or_a_curriculum_that_is_never_run(tmp_path):
    design = {"curricula": ["blocked", "threes"], "curriculum": {"threes": THREES}}
    lab = Lab(new_study(tmp_path, design=design))
    lab.visitor().start()
    with pytest.raises(UserError, match=r"\(1\): curriculum\.threes\.order was 3, now 2\. "):
        lab.restarted(design={"curriculum": {"threes": THREES | {"order": 2}}})
    free = {"contrasts": [["threes", "blocked"]], "curriculum": {"threes": THREES, "spare": THREES}}
    assert lab.restarted(design=free).visitor().start().run["stage"] == "task"
