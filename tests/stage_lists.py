"""Random staged designs, for property tests."""

from hypothesis import strategies as st

from study.settings.design import Design

_ORDERS = st.sampled_from([None, None, "blocked", "interleaved", 2])
_LOAD = {"loaded": {"cells": "cross", "order": "blocked", "distract_s": 2}}


@st.composite
def staged_designs(draw, most_stages=4):
    """Any that a study file could hold, with few rounds, and a curriculum that adds a load."""
    kinds = st.sampled_from(["study", "extra", "none"])
    taught = draw(st.lists(kinds, min_size=1, max_size=most_stages).filter(_teaches))
    testable = st.sampled_from(sorted({*taught, "novel"} - {"none"}))
    stages = []
    for teach in taught:
        stage = {"teach": teach, "rounds": draw(st.integers(1, 2))}
        stage["test"] = draw(st.lists(testable, unique=True, min_size=int(teach == "none")))
        stage["pause_s"] = draw(st.sampled_from([0, 0, 30]))
        if teach != "none":
            stage |= {"repeats": draw(st.integers(1, 2)), "order": draw(_ORDERS)}
        stages.append(stage)
    return Design(
        stages=stages,
        curricula=["blocked", draw(st.sampled_from(["interleaved", "loaded"]))],
        curriculum=_LOAD,
        rotations=[draw(st.sampled_from(["unrotated", "rotated", "scrambled"]))],
    )


def _teaches(taught):
    return set(taught) != {"none"}
