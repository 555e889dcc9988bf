from collections import Counter
from dataclasses import replace
from itertools import groupby
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.fingerprint import fingerprint
from study.settings.design import PRESETS, Design
from study.task.curricula import CURRICULA, Curriculum, Layout
from study.task.grid import CELLS, Rotation
from study.task.mappings import Split, orders
from study.task.schedule import Group, Phase, make_schedule
from study.task.stages import Stage

seeds = st.integers(0, 2**32)
curricula = st.sampled_from(list(CURRICULA))
repeats = st.integers(1, 4)


def cells(trials, *groups):
    return {trial.cell for trial in trials if trial.group in groups}


def lines(curriculum, seed):
    """The two lines of study cells, first then second."""
    trials = make_schedule(curriculum, Random(seed))
    return cells(trials, Group.A), cells(trials, Group.A, Group.B)


def row(y):
    return {(x, y) for x in range(5)}


def column(x):
    return {(x, y) for y in range(5)}


@given(seeds)
def test_aligned_studies_the_middle_row_and_column(seed):
    first, both = lines("aligned", seed)
    assert both == row(2) | column(2)
    assert first in (row(2), column(2))


@given(seeds)
def test_misaligned_studies_the_diagonals(seed):
    rising, falling = {(i, i) for i in range(5)}, {(i, 4 - i) for i in range(5)}
    first, both = lines("misaligned", seed)
    assert both == rising | falling
    assert first in (rising, falling)


@given(st.sampled_from(["blocked", "interleaved"]), seeds)
def test_blocked_and_interleaved_study_a_row_and_a_column(curriculum, seed):
    first, both = lines(curriculum, seed)
    [(x, y)] = [(x, y) for x, y in CELLS if both == row(y) | column(x)]
    assert first in (row(y), column(x))


def test_every_cross_and_either_first_line_is_drawn():
    drawn = {tuple(map(frozenset, lines("blocked", seed))) for seed in range(600)}
    assert len(drawn) == 25 * 2


@given(st.sampled_from(["aligned", "misaligned", "blocked"]), seeds, repeats)
def test_blocks_run_through_a_then_b_and_the_shared_cell_ends_each_pass_of_a(curriculum, seed, r):
    trials = make_schedule(curriculum, Random(seed), stages=[Stage(repeats=r)])[: 9 * r]
    a, b = cells(trials, Group.A), cells(trials, Group.B)
    for i in range(r):
        assert {t.cell for t in trials[5 * i : 5 * i + 5]} == a
        assert {t.cell for t in trials[5 * r + 4 * i :][:4]} == b
        (x0, y0), (x1, y1), *_ = b
        x, y = trials[5 * i + 4].cell
        assert (x1 - x0) * (y - y0) == (y1 - y0) * (x - x0), "it lies on B's line too"


def test_interleaving_shuffles_uniformly():
    def switches(seed):
        study = make_schedule("interleaved", Random(seed), stages=[Stage(repeats=6)])[:54]
        return len(list(groupby(t.group for t in study))) - 1

    expected = 2 * 30 * 24 / 54
    assert abs(sum(map(switches, range(300))) / 300 - expected) < 0.7


@given(curricula, seeds, repeats, st.booleans())
def test_each_round_studies_nine_cues_and_tests_the_rest(curriculum, seed, r, probes):
    trials = Design(rounds=3, repeats=r, probe_study_cues=probes).schedule(curriculum, Random(seed))
    studied, novel = cells(trials, Group.A, Group.B), cells(trials, Group.NOVEL)
    assert (len(cells(trials, Group.A)), len(studied), len(novel)) == (5, 9, 16)
    assert [t.trial for t in trials] == list(range(1, len(trials) + 1))
    assert len({(t.cue, t.cell, t.group) for t in trials}) == len({t.cue for t in trials}) == 25
    phases = [(key, list(ts)) for key, ts in groupby(trials, lambda t: (t.round, t.phase))]
    assert [key for key, _ in phases] == [(n, phase) for n in (1, 2, 3) for phase in Phase]
    for (_, phase), part in phases:
        if phase is Phase.STUDY:
            assert Counter(t.cell for t in part) == dict.fromkeys(studied, r)
        else:
            assert sorted(t.cell for t in part) == sorted(CELLS if probes else novel)
    assert len({tuple(t.cell for t in part) for _, part in phases[1::2]}) == 3


@given(curricula, seeds)
def test_no_participant_gets_a_mapping_that_a_network_has_met(curriculum, seed):
    cue_at = {t.cell: t.cue for t in PRESETS["short"].schedule(curriculum, Random(seed))}
    along_x, along_y = [cue_at[i, 0] for i in range(5)], [cue_at[0, i] for i in range(5)]
    if along_x[0].colour == along_x[1].colour:
        along_x, along_y = along_y, along_x
    pair = tuple(cue.colour for cue in along_x), tuple(cue.animal for cue in along_y)
    assert pair in orders(Split.HELD_OUT)
    assert pair not in orders(Split.METALEARNING) + orders(Split.VALIDATION)


def test_the_split_is_a_partition_and_never_changes():
    parts = [orders(split) for split in Split]
    assert [len(part) for part in parts] == [12_000, 100, 2_300]
    assert len(set().union(*parts)) == 120 * 120
    assert fingerprint(parts) == "123d7fe24af67051"


def test_the_presets_have_their_stated_sizes():
    sizes = {
        n: (len(d.schedule("blocked", Random(1))), len(d.conditions)) for n, d in PRESETS.items()
    }
    assert sizes == {
        "standard": (350, 8),
        "forgetting": (199, 4),
        "retention": (249, 4),
        "short": (50, 8),
    }
    assert [design.trial_count for design in PRESETS.values()] == [350, 199, 249, 50]


@given(curricula, seeds, repeats)
def test_scrambling_changes_only_where_each_cue_lies(curriculum, seed, repeats):
    ruled, scrambled = (
        Design(rounds=2, repeats=repeats).schedule(curriculum, Random(seed), rotation)
        for rotation in (Rotation.UNROTATED, Rotation.SCRAMBLED)
    )
    assert [replace(t, cell=None) for t in scrambled] == [replace(t, cell=None) for t in ruled]
    assert {trial.cue: trial.cell for trial in scrambled} == scrambled.mapping.cells
    assert sorted(scrambled.mapping.cells.values()) == list(CELLS)
    assert scrambled.mapping.colour_sets_x is None


def test_a_scrambled_cue_says_nothing_about_another_of_its_colour():
    drawn = [make_schedule("blocked", Random(n), rotation=Rotation.SCRAMBLED) for n in range(900)]
    pairs = [(one.mapping.cells[0, 0], one.mapping.cells[0, 1]) for one in drawn]
    in_line = sum(a.x == b.x or a.y == b.y for a, b in pairs)
    assert in_line / len(pairs) == pytest.approx(8 / 24, abs=0.05)


def study_phases(order, **plan):
    trials = make_schedule(Curriculum(Layout.CROSS, order), Random(1), stages=[Stage(**plan)])
    rounds = groupby((t for t in trials if t.phase is Phase.STUDY), lambda t: t.round)
    return ["".join(trial.group for trial in phase) for _, phase in rounds]


def test_a_run_length_alternates_the_groups_until_each_is_used_up():
    assert study_phases(3) == ["AAABBBAAB"]
    assert study_phases(3, repeats=2) == ["AAABBBAAABBBAAABBA"]
    assert study_phases(99, repeats=2) == study_phases("blocked", repeats=2)


def test_a_list_of_orders_shares_the_rounds_out():
    assert study_phases((1, "blocked"), rounds=4) == ["ABABABABA"] * 2 + ["AAAAABBBB"] * 2
    assert study_phases((1, "blocked"), rounds=3) == ["ABABABABA"] * 2 + ["AAAAABBBB"]
