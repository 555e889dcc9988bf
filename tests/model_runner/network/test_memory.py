from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_runner.learner import Script, Step
from model_runner.network.memory import Memory, draw_numbers
from study.settings.design import Design
from study.task.grid import Cue

CUES = st.builds(Cue, st.integers(0, 2), st.integers(0, 2))
STEPS = st.lists(st.tuples(CUES, st.booleans()), max_size=30)
CHANCE = st.floats(0, 1)
PERFECT = Memory(storing=1, lasting=1, capacity=9, displaces=False)


def script_of(steps, pause_s=0):
    """It ends with a test trial, after any pause."""
    shown = [Step(cue, tuple(cue) if studied else None) for cue, studied in steps]
    return Script((*shown, Step(Cue(4, 4), None, pause_s=pause_s)), Design().stimuli, (), "")


def history(script, seed=0, draw=0, **changes):
    random_numbers = draw_numbers(
        script, draw, lambda _script, number: np.random.default_rng([seed, number])
    )
    return replace(PERFECT, **changes).follow(script, random_numbers)


def contexts(script, seed=0, **changes):
    return [question.context for question in history(script, seed, **changes).questions]


def last_seen(steps):
    studied = [(*cue, *cue) for cue, has_feedback in steps if has_feedback]
    return tuple(dict.fromkeys(studied[::-1]))[::-1]


@given(STEPS)
def test_a_perfect_memory_holds_each_study_cue_once_in_the_order_last_seen(steps):
    assert contexts(script_of(steps)) == [last_seen(steps[:n]) for n in range(len(steps) + 1)]


@given(STEPS, st.integers(1, 9))
def test_a_full_context_keeps_its_first_cues_or_else_holds_the_latest(steps, capacity):
    first = list(dict.fromkeys(cue for cue, studied in steps if studied))[:capacity]
    kept, latest = (
        contexts(script_of(steps), capacity=capacity, displaces=displaces)[-1]
        for displaces in (False, True)
    )
    assert kept == last_seen([step for step in steps if step[0] in first])
    assert latest == last_seen(steps)[-capacity:]


@given(STEPS, CHANCE, CHANCE)
def test_a_poorer_memory_holds_part_of_a_better_one_and_loses_nothing(steps, one, other):
    few, many = (contexts(script_of(steps), storing=storing) for storing in sorted([one, other]))
    assert all(set(before) <= set(after) for before, after in pairwise(few))
    for part, whole in zip(few, many, strict=True):
        assert part == tuple(example for example in whole if example in part)


@given(STEPS, CHANCE, st.integers(0, 30), st.integers(0, 20))
def test_later_trials_do_not_change_a_memory(steps, storing, cut, draw):
    whole, start = (
        contexts(script_of(s), draw=draw, storing=storing) for s in (steps, steps[:cut])
    )
    assert start == whole[: len(start)]


@pytest.mark.parametrize("draw", [0, 1, 9, 10])
def test_in_every_draw_each_feedback_is_stored_with_the_stated_chance(draw):
    twice = script_of([(Cue(0, 0), True)] * 2)
    held = [list(map(len, contexts(twice, n, draw=draw, storing=0.3))) for n in range(1000)]
    assert np.mean(held, axis=0) == pytest.approx([0, 0.3, 1 - 0.7**2], abs=0.06)


@pytest.mark.parametrize(
    ("lasting", "pause_s", "share"), [(1, 600, 1), (0, 1, 0), (0.6, 60, 0.6), (0.6, 120, 0.36)]
)
def test_each_minute_of_a_pause_spares_the_stated_share(lasting, pause_s, share):
    script = script_of([(Cue(n // 3, n % 3), True) for n in range(9)], pause_s)
    left = [len(contexts(script, seed, lasting=lasting)[-1]) for seed in range(300)]
    assert np.mean(left) / 9 == pytest.approx(share, abs=0.04)  # four standard errors


def test_a_known_cue_is_taught_where_it_stood_and_a_new_one_once_it_is_stored():
    script = script_of([(Cue(0, 0), True), (Cue(1, 1), True), (Cue(0, 0), True)])
    first, second = (0, 0, 0, 0), (1, 1, 1, 1)

    def taught_in(**changes):
        return [lesson.context for lesson in history(script, **changes).lessons]

    assert taught_in() == [(first,), (first, second), (first, second)]
    assert contexts(script)[-1] == (second, first)
    assert taught_in(capacity=1) == [(first,)] * 3
    assert taught_in(capacity=1, displaces=True) == [(first,), (second,), (first,)]
