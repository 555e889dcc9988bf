import csv
import io
import tracemalloc
import zipfile
from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import delete, select, update

from analysis.contrasts import effects
from analysis.export import export_trials
from analysis.importing import import_trials
from analysis.importing.rows import REQUIRED
from analysis.importing.units import Units
from analysis.trials import load_participants, load_trials
from server.participants.withdrawal import withdraw
from study.errors import UserError
from study.storage import tables
from study.storage.database import transaction
from study.storage.records import load_schedule, trial_rows
from study.task.curricula import CURRICULA, Curriculum, Layout
from study.task.grid import Rotation, Stimuli
from study.task.mappings import Split, orders
from study.task.schedule import make_schedule
from study.task.stages import Cues, Stage
from tests.analysis.filling import fill
from tests.analysis.yoking import add_model
from tests.studies import add_participant, curriculab, new_study

OWN = Stimuli(("blue", "red", "yellow", "green", "black"), ("cat", "fish", "crow", "frog", "horse"))
OTHER = Stimuli(("grün", "pink", "=teal", "#ff0", "dark red"), ("ox", "elk", "emu", "yak", "bee"))


@pytest.fixture
def study(tmp_path):
    return new_study(tmp_path / "study", design={"rounds": 1})


def rows_of(who="S01", curriculum="blocked", rotation="rotated", stimuli=OWN, seed=1, **options):
    """A perfect participant's rows, with only the required columns."""
    trials = make_schedule(curriculum, Random(seed), rotation=Rotation(rotation), **options)
    facts = {"participant": who, "curriculum": curriculum, "rotation": rotation}
    return [
        {name: row[name.replace("response", "target")] for name in REQUIRED}
        for row in (facts | row for row in trial_rows(trials, Rotation(rotation), stimuli))
    ]


SCRAMBLED = rows_of(rotation="scrambled")


def as_csv(rows, **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def bring(study, content, **units):
    path = study.folder / "elsewhere.csv"
    path.write_bytes((content if isinstance(content, str) else as_csv(content)).encode())
    return import_trials(study, path, units=Units(**units))


def test_an_export_gives_the_same_effects_in_a_new_study(tmp_path, database_url):
    old = new_study(tmp_path / "old", design={"hit_radius": 0.2}, exclusions={"max_same_spot": 1})
    add_model(old, "network", fill(old, 2))
    add_participant(old, click=lambda *_: (0.0, 0.0), same_spot=1.0)
    add_participant(old, median_rt_ms=100)
    add_participant(old, status="active")
    export_trials(old, tmp_path / "trials.csv")

    new = new_study(tmp_path / "new", database_url=database_url)
    said = import_trials(new, tmp_path / "trials.csv")
    assert "Added 19 participants" in said
    assert "Models' rows, which are ignored: 800" in said
    before, after = (effects(load_trials(s)).query("learner == 'human'") for s in (old, new))
    assert len(before) == 8
    assert after.to_csv() == before.to_csv()
    everyone = load_trials(old, everyone=True).query("learner == 'human'")
    assert load_trials(new, everyone=True).to_csv() == everyone.to_csv()
    for study in old, new:
        assert "already in the study: 19" in import_trials(study, tmp_path / "trials.csv")


def test_simulated_participants_stay_simulated(study):
    bring(study, [row | {"learner": "Simulated"} for row in rows_of()])
    assert set(load_trials(study).source) == {"simulated"}


@settings(max_examples=20)
@given(
    st.sampled_from(list(CURRICULA)),
    st.sampled_from(Rotation),
    st.sampled_from([OWN, OTHER]),
    st.sampled_from(Split),
    st.integers(0, 999),
)
def test_groups_are_derived_and_the_mapping_is_held_out(
    tmp_path_factory, curriculum, rotation, stimuli, split, seed
):
    study = new_study(tmp_path_factory.mktemp("study"), design={"rounds": 1})
    options = {"split": split, "stages": [Stage(test=(Cues.STUDY, Cues.NOVEL))]}
    bring(study, rows_of("a", curriculum, rotation.value, stimuli, seed, **options)[::-1])
    with study.engine.connect() as db:
        stored = load_schedule(db, db.scalar(select(tables.participants.c.id)))
    drawn = make_schedule(curriculum, Random(seed), rotation=rotation, **options)

    def seen(trials, names):
        exact = curriculum != "interleaved"  # whose first line leaves no trace
        return [
            (names.words(t.cue), t.cell, t.group if exact else t.group == "novel") for t in trials
        ]

    assert seen(stored.trials, stored.stimuli) == seen(drawn, stimuli)
    if not rotation.has_rule:
        return
    cues = {trial.cell: trial.cue for trial in stored.trials}
    row, column = (
        [cues[cell] for cell in line]
        for line in zip(*[((i, 0), (0, i)) for i in range(5)], strict=True)
    )
    by_colour, by_animal = (row, column) if row[0].animal == row[1].animal else (column, row)
    mapping = tuple(cue.colour for cue in by_colour), tuple(cue.animal for cue in by_animal)
    assert mapping in orders(Split.HELD_OUT)
    if stimuli is OWN and split is Split.HELD_OUT:
        assert stored.stimuli == OWN


def test_a_files_own_ids_never_come_out_again(study, tmp_path):
    bring(study, rows_of("5f3c9a1e8b7d6c5a4e3f2d1c"))
    export_trials(study, tmp_path / "out.csv")
    assert "5f3c9a1e8b7d6c5a4e3f2d1c" not in (tmp_path / "out.csv").read_text()


def test_importing_twice_doubles_nothing_even_after_a_spreadsheet_saved_it(study):
    bring(study, rows_of("007"))
    resaved = [
        {k: round(v, 9) if k[-2:] in "_x_y" else v for k, v in r.items()} for r in rows_of(7)
    ]
    said = bring(study, resaved + rows_of(8))
    assert "Added 1 participant," in said
    assert len(load_trials(study)) == 50


def test_a_conflicting_import_changes_nothing(study):
    bring(study, rows_of("a"))
    changed = rows_of("b") + rows_of("a")
    changed[30]["response_x"] = 0.123
    with pytest.raises(UserError, match=r"row 32, column response_x: '0\.123' differs"):
        bring(study, changed)
    with pytest.raises(UserError, match="with 25 trials to the file's 50"):
        bring(study, rows_of("a", stages=[Stage(rounds=2)]))
    with pytest.raises(UserError, match="column excluded: 'asleep' differs"):
        bring(study, [row | {"excluded": "asleep"} for row in rows_of("a")])
    assert len(load_participants(study)) == 1


def test_somebody_who_withdrew_does_not_come_back(study):
    bring(study, rows_of())
    with transaction(study.engine) as db:
        db.execute(delete(tables.trials))
        db.execute(update(tables.participants).values(status="withdrawn", answered=0))
    assert "they have withdrawn: 1" in bring(study, rows_of())
    assert load_trials(study, everyone=True).empty


def test_missed_responses_are_wrong_and_drop_outs_are_not_analysed(study):
    rows = rows_of("a") + rows_of("b")[:4]
    rows[11] |= {"response_x": "NA", "response_y": ""}
    said = bring(study, [row | {"correct": "1", "age": 30} for row in rows])
    for note in "usual in the file): 1", "count as wrong: 1", "column correct: 1", "ignored: age":
        assert note in said
    trials = load_trials(study)
    assert list(trials.trial[~trials.correct]) == [12]
    assert len(trials) == 25


def test_a_lone_short_participant_is_not_taken_for_a_finisher(tmp_path):
    study = new_study(tmp_path / "long", "standard")
    with pytest.raises(UserError, match="does not show who finished"):
        bring(study, rows_of(stages=[Stage(rounds=4)]))
    assert "Unfinished" in bring(
        study, [row | {"finished": "no"} for row in rows_of(stages=[Stage(rounds=4)])]
    )


def test_another_labs_reason_for_exclusion_is_not_kept(study):
    for who, reason in {"a": "Same person as 5f3c9a1b", "b": "Too fast"}.items():
        bring(study, [row | {"excluded": reason} for row in rows_of(who)])
    assert set(load_participants(study).excluded) == {"in the imported file", "too fast"}


def test_the_studys_rules_screen_a_file_that_has_no_exclusions_of_its_own(study):
    assert "Excluded (too fast): 1" in bring(study, [row | {"rt_ms": 90} for row in rows_of("a")])
    bring(study, [row | {"rt_ms": 90, "excluded": "no"} for row in rows_of("b")])
    assert load_participants(study).usable.sum() == 1


def test_a_file_from_a_european_spreadsheet_gives_the_clean_files_result(study, tmp_path):
    rows = rows_of(stimuli=OTHER)
    bring(study, rows)
    shouted = [{k.upper().replace("_", " "): str(v).upper() for k, v in r.items()} for r in rows]
    table = as_csv(shouted, delimiter=";").replace(".", ",")
    other = new_study(tmp_path / "other", design={"rounds": 1})
    bring(other, f"\ufeffStudie 1\r\n\r\n{table};;;;\r\n")
    clean, saved = (load_trials(s).drop(columns="participant") for s in (study, other))
    pd.testing.assert_frame_equal(saved, clean)


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("untouched"), design={"rounds": 1})


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("participant", "", "should be 1 to 200 printable"),
        ("curriculum", "blocks", "should be one of aligned"),
        ("curriculum", "aligned", "differs from row 27"),
        ("phase", "train", "should be one of study, test"),
        ("trial", 2.5, "should be a whole number"),
        ("trial", 3, "is also this participant's trial in row 29"),
        ("round", "", "should be a whole number"),
        ("colour", "bleu", "and its target contradict row"),
        ("animal", "c\0t", "printable"),
        ("target_x", 0.3, "none of the 25 rotated locations"),
        ("target_y", "", "should be a number"),
        ("response_x", -999, "far outside the arena"),
        ("response_y", "", "leave both"),
    ],
)
def test_an_error_names_its_row_and_column_and_adds_nobody(untouched, column, value, message):
    rows = rows_of("a") + rows_of("b")
    rows[45][column] = value
    with pytest.raises(UserError, match=f"row 47, column {column}: .*{message}"):
        bring(untouched, rows)
    assert load_participants(untouched).empty


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (rows_of()[:5] + rows_of()[6:], "row 7, column trial: .* has no trial 6"),
        ([r | {"curriculum": "misaligned"} for r in rows_of()], "does not fit where"),
        ([r | {"rotation": "unrotated"} for r in rows_of()], "Check the rotation"),
        ([r | {"round": 30 - r["trial"]} for r in rows_of()], "goes back from round"),
        ([r | {"group": "A"} for r in rows_of()], "row 11, column group: .* should be novel"),
        ([r | {"learner": "network"} for r in rows_of()], "never says human"),
        ([r | {"learner": "human", "source": "simulated"} for r in rows_of()], "contradicts"),
        ([r | {"rotation": "scrambled"} for r in rows_of(rotation="unrotated")], "set the axes"),
        ([r | {"rotation": "unrotated"} for r in SCRAMBLED], "Unless the rotation is scrambled"),
        ([*SCRAMBLED[:-1], SCRAMBLED[-1] | {"colour": "bleu"}], "row 26, .* more than five"),
        ([*SCRAMBLED[:-1], SCRAMBLED[0] | {"trial": 25, "colour": "x"}], "a location of its own"),
        ([r | {"curriculum": "misaligned"} for r in SCRAMBLED], "does not fit where"),
        (
            [r | {"excluded": word} for word in ("keep", "drop") for r in rows_of(word)],
            "'keep' excludes this participant, and every other",
        ),
        (",".join(REQUIRED) + "\n" + '"\n",' * 300_000, "over the limit of 1,000,000 characters"),
        (",".join(REQUIRED), "no participant's rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_not_this_task_is_refused(untouched, rows, message):
    with pytest.raises(UserError, match=message):
        bring(untouched, rows)


def test_the_command_tells_trials_from_an_answer_file(study, tmp_path):
    (tmp_path / "trials.CSV").write_text(as_csv(rows_of()))
    (tmp_path / "answers.json").write_text("{}")
    assert "25 trials" in curriculab("import", tmp_path / "trials.CSV", "--study", study.folder)
    said = curriculab("import", tmp_path / "answers.json", "--study", study.folder, ok=False)
    assert "not a participant's answer file" in said


def test_y_and_n_say_who_is_excluded(study):
    bring(study, [row | {"excluded": said} for said in "YN" for row in rows_of(said)])
    assert sorted(load_participants(study).usable) == [False, True]


def in_other_units(flip, scale):
    """Four participants who hit about 60% of their targets."""
    rng, rows = Random(1), [row for seed in range(4) for row in rows_of(seed, seed=seed)]
    for row in rows:
        x, y = (rng.gauss(row[f"target_{axis}"], 0.5) for axis in "xy")
        row |= {"response_x": x / scale, "response_y": y * flip / scale}
    return rows


@pytest.mark.parametrize(
    ("flip", "scale", "remedy", "meant"),
    [
        (-1, 1, "add --y-axis down to", {"y_down": True}),
        (1, 3.5, "add --scale 3.5 to", {"scale": 3.5}),
        (-1, 3.5, "add --y-axis down --scale 3.5 to", {"y_down": True, "scale": 3.5}),
    ],
)
def test_responses_in_other_units_wait_for_the_user_to_say(study, flip, scale, remedy, meant):
    with pytest.raises(UserError, match=remedy):
        bring(study, in_other_units(flip, scale))
    assert load_participants(study).empty
    bring(study, in_other_units(flip, scale), **meant)
    assert "already in the study: 4" in bring(study, in_other_units(1, 1))


def test_the_user_can_insist_on_responses_as_they_are(study):
    assert "Added 4" in bring(study, in_other_units(-1, 1), y_down=False)
    assert load_trials(study).correct.mean() < 0.3


def test_guesses_are_not_taken_for_other_units(study):
    rng = Random(0)
    for who in range(30):
        guesses = (
            {"response_x": rng.gauss(0, 1), "response_y": rng.gauss(0, 1)} for _ in range(25)
        )
        assert "Added 1" in bring(study, list(map(dict.__or__, rows_of(who, seed=who), guesses)))


def test_a_workbook_or_parquet_file_is_called_by_its_name(untouched, tmp_path):
    pd.DataFrame(rows_of()).to_parquet(tmp_path / "trials.parquet")
    with zipfile.ZipFile(tmp_path / "trials.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    for name, kind in {"trials.parquet": "a Parquet file", "trials.xlsx": "a workbook"}.items():
        with pytest.raises(UserError, match=f"is {kind}.*not a CSV file"):
            import_trials(untouched, tmp_path / name)


def test_memory_does_not_grow_with_the_file(study):
    def peak(people):
        path = study.folder / "many.csv"
        path.write_text(
            as_csv([row for who in people for row in rows_of(who, stages=[Stage(rounds=6)])])
        )
        tracemalloc.start()
        import_trials(study, path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(range(20))  # fills the caches, and Python's own stores of spare objects
    assert peak(range(100, 120)) < 2 * peak(range(200, 202))


def test_a_studys_own_curriculum_is_imported_with_its_groups(tmp_path):
    own = {"pairs": {"cells": "diagonals", "order": 2}}
    study = new_study(tmp_path, design={"rounds": 1, "curriculum": own})
    trials = make_schedule(Curriculum(Layout.DIAGONALS, 2), Random(1), rotation=Rotation.SCRAMBLED)
    facts = {"participant": "a", "curriculum": "Pairs", "rotation": "scrambled"}
    facts |= {"response_x": "", "response_y": ""}
    rows = [row | facts for row in trial_rows(trials, Rotation.SCRAMBLED, OWN)]
    with pytest.raises(UserError, match="Add a column group"):
        bring(study, [{name: row[name] for name in REQUIRED} for row in rows])
    bring(study, rows)
    assert list(load_trials(study).group) == [trial.group for trial in trials]


def keep(study, rows, names, **dialect):
    (study.folder / "theirs.csv").write_text(as_csv(rows, **dialect), encoding="utf-8")
    return import_trials(study, study.folder / "theirs.csv", keep=names)


def with_own_columns(who="S01"):
    own = {"Lab site": "=Paris", "code": "007", "note": "none"}
    return [row | own | {"Pupil (mm)": f"{row['trial']},5"} for row in rows_of(who)]


def test_kept_columns_reach_the_trial_table_and_exports_with_their_types(tmp_path, database_url):
    study = new_study(tmp_path / "study", design={"rounds": 1}, database_url=database_url)
    rows, other = with_own_columns(), add_participant(study)
    rows[1]["Pupil (mm)"] = "NA"
    assert "ignored: note" in keep(study, rows, "lab_site, code,pupil_mm", delimiter=";")
    [who] = set(load_participants(study).participant) - {other}
    add_model(study, "network", [who])

    trials = load_trials(study)
    for _, own in trials[trials.participant == who].groupby("learner"):
        assert own.pupil_mm.fillna(0).tolist()[:3] == [1.5, 0, 3.5]
        assert (set(own.lab_site), set(own.code)) == ({"=Paris"}, {"007"})
    assert trials[trials.participant == other].code.isna().all()
    export_trials(study, tmp_path / "set", "psych-ds")
    assert "`pupil_mm`" in (tmp_path / "set/codebook.md").read_text(encoding="utf-8")
    assert ",'=Paris," in (tmp_path / "set/data/task-trials_data.csv").read_text(encoding="utf-8")

    withdraw(study.engine, who)
    with transaction(study.engine) as db:
        assert not db.execute(select(tables.kept_columns)).all()


def test_kept_text_stays_as_it_was_written_and_is_not_taken_for_a_number(study):
    own = {"ticked": "1,3", "dose": "10²", "room": "26 ㎡", "pupil": "2.625"}
    rows = [row | own for row in rows_of(rotation="unrotated")]
    rows[0]["response_x"] = "1.125"
    assert "as text and not as numbers: dose, room, ticked" in keep(study, rows, list(own))
    first = load_trials(study).iloc[0]
    assert first[[*own, "response_x"]].tolist() == ["1,3", "10²", "26 ㎡", 2.625, 1.125]


def test_a_column_can_be_kept_later_but_never_changed(study):
    rows = [row | {"age": 30} for row in rows_of()]
    bring(study, rows)
    for _ in range(2):
        keep(study, rows, ["age"])
    assert set(load_trials(study).age) == {30}
    rows[3]["age"] = 31
    with pytest.raises(UserError, match=r"row 5, column AGE: '31' differs"):
        keep(study, rows, "AGE")


@pytest.mark.parametrize(
    ("names", "expected"),
    [("sight", "no column sight"), ("Participant", "such a column"), ("=1+1", "with a letter")],
)
def test_a_column_that_cannot_be_kept_is_refused_by_name(study, names, expected):
    with pytest.raises(UserError, match=expected):
        keep(study, rows_of(), names)


def test_a_column_stage_that_means_something_else_is_refused(study):
    with pytest.raises(UserError, match=r"row 11, column stage: 'test' begins in .* rename it"):
        bring(study, [row | {"stage": row["phase"]} for row in rows_of()])
