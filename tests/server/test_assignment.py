from collections import Counter

import pytest

from server.keys import Purpose
from server.participants.links import preview_query
from server.state import PAUSED, set_state
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import load_schedule
from study.storage.sample import exclusion
from study.task.grid import Rotation
from study.task.schedule import Condition

TWO_PLACES = {
    "design": {"curricula": ["blocked", "interleaved"], "rotations": ["rotated"]},
    "recruitment": {"per_condition": 1},
}


def closed(lab):
    return (lab.visitor().arrive().welcome["closed"] or {}).get("outcome")


def test_conditions_fill_evenly_with_a_new_schedule_for_each_person(lab):
    people = [lab.visitor().start() for _ in range(16)]
    assert list(Counter(person.condition for person in people[:8]).values()) == [1] * 8
    assert list(Counter(person.condition for person in people).values()) == [2] * 8
    with lab.study.engine.connect() as db:
        assert len({load_schedule(db, person.id).trials for person in people}) == 16


def test_a_full_study_stores_nothing_about_those_it_turns_away(open_lab):
    lab = open_lab(**TWO_PLACES)
    hesitant = lab.visitor().arrive()
    lab.visitor().complete()
    reading = lab.visitor().arrive().consent()
    assert closed(lab) == "full"
    assert hesitant.consent().welcome["closed"]["outcome"] == "full"
    assert len(lab.rows(tables.participants)) == 2
    assert reading.check().run["stage"] == "task"


@pytest.mark.parametrize(
    "vacate",
    [
        lambda person: person.post("leave"),
        lambda person: person.lab.change(person, last_seen_at=person.row.last_seen_at - 601),
        lambda person: person.post("withdraw"),
        lambda person: person.play(rt_ms=100.0).finish(),
    ],
    ids=["page closed", "silent", "withdrawn", "excluded"],
)
def test_a_place_reopens_in_its_own_condition(open_lab, vacate):
    lab = open_lab(**TWO_PLACES)
    lab.visitor().complete()
    leaver = lab.visitor().start()
    assert closed(lab) == "full"
    vacate(leaver)
    assert lab.visitor().start().condition == leaver.condition
    assert closed(lab) == "full"


def test_a_late_finisher_is_paid_and_counts(open_lab):
    lab = open_lab(**TWO_PLACES)
    late = lab.visitor().start().play(1, 9)
    late.post("leave")
    others = [lab.visitor().complete() for _ in range(2)]
    assert late.arrive().play(10).finish().run["ending"]["outcome"] == "completed"
    larger = lab.restarted(recruitment={"per_condition": 2})
    (short_one,) = {person.condition for person in others} - {late.condition}
    assert larger.visitor().start().condition == short_one
    assert closed(larger) == "full"


def test_pausing_stops_newcomers_only(lab):
    reading, playing = lab.visitor().arrive().consent(), lab.visitor().start()
    with transaction(lab.study.engine, exclusive=True) as db:
        set_state(db, PAUSED, True)
    assert closed(lab) == "paused"
    assert reading.arrive().check().run["stage"] == "task"
    assert playing.play().finish().run["ending"]["outcome"] == "completed"


def test_previews_and_bots_never_count_freeze_the_design_or_get_a_code(open_lab):
    lab = open_lab(**TWO_PLACES).restarted(recruitment={"prolific": {}, "plain": {}})
    site, wanted = lab.app.config["SITE"], Condition("interleaved", Rotation.ROTATED)
    for _ in range(2):
        preview = lab.visitor(preview=preview_query(site, wanted).partition("=")[2]).complete()
        bot = lab.visitor(rehearsal=site.keys.make(Purpose.REHEARSAL, "bots")).complete()
        assert (preview.row.source, preview.condition) == ("preview", wanted)
        assert (bot.row.source, bot.run["ending"]["code"]) == ("simulated", None)
    lab = lab.restarted(design={"rounds": 1})
    assert len({lab.visitor().start().condition for _ in range(2)}) == 2
    for name in "preview", "rehearsal":
        lab.visitor().post("arrive", {"link": {name: "guess"}}, 403)


def test_exclusion_rules_flag_but_keep_the_data_and_the_code(open_lab):
    lab = open_lab(recruitment={"prolific": {"completed": "PAID"}})
    ways = {
        None: ({}, {}),
        "too fast": ({}, {"rt_ms": 299.0}),
        "same spot": ({}, {"x": 1.0, "y": 1.0}),
        "lost focus": ({}, {"focus_lost": True}),
        "automated browser": ({"automated": True}, {}),
    }
    for number, (reason, (device, play)) in enumerate(ways.items()):
        person = lab.visitor(PROLIFIC_PID=str(number)).start(**device).play(**play).finish()
        flag = tables.participants.select().filter_by(id=person.id)
        with lab.study.engine.connect() as db:
            rules = exclusion(lab.study.settings.exclusions)
            assert db.scalar(flag.with_only_columns(rules)) == reason
        assert person.run["ending"]["code"] == "PAID"
        assert len(lab.rows(tables.responses, participant=person.id)) == 50
