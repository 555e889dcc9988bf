from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_runner.learner import Script, Step
from model_runner.network.memory import draw_memories, stretches
from model_runner.network.online import Follower
from study.settings.design import Design
from study.task.grid import Cue

CUES = st.builds(Cue, st.integers(0, 2), st.integers(0, 2))
STEPS = st.lists(st.tuples(CUES, st.booleans()), max_size=30)
CHANCE = st.floats(0, 1)


def script_of(steps):
    shown = tuple(Step(cue, tuple(cue) if studied else None) for cue, studied in steps)
    return Script(shown, Design().stimuli, (), "")


def memories(script, storing, draws=4, seed=0):
    return draw_memories(script, storing, [np.random.default_rng([seed, n]) for n in range(draws)])


@given(STEPS)
def test_a_perfect_memory_holds_each_study_cue_once_in_the_order_last_seen(steps):
    studied = [(*cue, *cue) for cue, has_feedback in steps if has_feedback]
    for contexts in memories(script_of(steps), 1):
        assert len(contexts) == len(studied) + 1
        for seen, context in enumerate(contexts):
            assert context[::-1] == tuple(dict.fromkeys(studied[:seen][::-1]))


@given(STEPS, CHANCE, CHANCE)
def test_a_poorer_memory_holds_part_of_a_better_one_and_loses_nothing(steps, one, other):
    poorer, better = (memories(script_of(steps), storing) for storing in sorted([one, other]))
    for few, many in zip(poorer, better, strict=True):
        assert all(set(before) <= set(after) for before, after in pairwise(few))
        for part, whole in zip(few, many, strict=True):
            assert part == tuple(example for example in whole if example in part)


@given(STEPS, CHANCE, st.integers(0, 30))
def test_neither_later_trials_nor_more_draws_change_a_memory(steps, storing, cut):
    script = script_of(steps)
    whole = memories(script, storing)
    start = memories(replace(script, steps=script.steps[:cut]), storing)
    assert start == [contexts[: len(start[0])] for contexts in whole]
    assert memories(script, storing, draws=1) == whole[:1]


def test_in_every_draw_each_feedback_is_stored_with_the_stated_chance():
    twice = script_of([(Cue(0, 0), True)] * 2)
    held = [[list(map(len, own)) for own in memories(twice, 0.3, seed=n)] for n in range(1000)]
    for draw in np.mean(held, axis=0):
        assert draw == pytest.approx([0, 0.3, 1 - 0.7**2], abs=0.05)


def test_a_known_cue_is_taught_where_it_stood_and_a_new_one_once_it_is_stored():
    script = script_of([(Cue(0, 0), True), (Cue(1, 1), True), (Cue(0, 0), True)])
    follower = Follower(None, stretches(script), memories(script, 1)[0])
    first, second = (0, 0, 0, 0), (1, 1, 1, 1)
    assert [follower.taught_in(turn) for turn in range(3)] == [(first,), *[(first, second)] * 2]
    assert follower.asked_in(3) == (second, first)
