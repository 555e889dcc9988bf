import pytest
from pydantic import create_model

from study.settings.design import Design
from study.settings.language import Adapters, Format
from study.settings.network import Architecture, FineTuning, Metalearning, Yoked

HASHED = [Design, Format, Adapters, Architecture, Metalearning, FineTuning, Yoked]


@pytest.mark.parametrize("section", HASHED)
def test_a_new_setting_changes_a_hash_only_when_it_is_used(section):
    later = create_model("Later", __base__=section, added=(int, 3))
    assert later().hashable() == section().hashable()
    assert later(added=4).hashable() == section().hashable() | {"added": 4}
