import math
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.settings.design import Design
from study.task.grid import CELLS, Cell, Point, Rotation, is_correct
from study.task.mappings import mapping_by_rule

cells = st.sampled_from(CELLS)
orders = st.permutations(range(5)).map(tuple)
DESIGN = Design()


@given(orders, orders, st.booleans(), cells)
def test_a_mapping_pairs_cues_with_cells(colours, animals, colour_sets_x, cell):
    mapping = mapping_by_rule((colours, animals), colour_sets_x)
    [cue] = [cue for cue, place in mapping.cells.items() if place == cell]
    assert colours.index(cue.colour) == (cell.x if colour_sets_x else cell.y)


@given(cells, cells)
def test_rotation_changes_no_distance(a, b):
    turned = math.dist(Rotation.ROTATED.location(a), Rotation.ROTATED.location(b))
    assert turned == pytest.approx(math.dist(a, b))


def test_locations_as_text_and_in_the_arena():
    assert Rotation.UNROTATED.numbers(Cell(0, 4)) == (0, 4)
    assert Rotation.UNROTATED.location(Cell(0, 4)) == (-2, 2)
    assert Rotation.ROTATED.numbers(Cell(0, 4)) == (4, 8)
    assert Rotation.ROTATED.numbers(Cell(3, 1)) == (4, 2)
    assert Rotation.ROTATED.location(Cell(4, 4)) == pytest.approx((2 * math.sqrt(2), 0))


@pytest.mark.parametrize("rotation", Rotation)
def test_a_models_answer_is_correct_only_when_both_numbers_are(rotation):
    for cell, numbers in product(CELLS, product(range(-1, 11), repeat=2)):
        hit = is_correct(rotation.point(numbers), rotation.location(cell), DESIGN.hit_radius)
        assert hit == (numbers == rotation.numbers(cell))


@given(st.sampled_from(Rotation), cells)
def test_every_hit_zone_lies_inside_the_arena(rotation, cell):
    assert math.hypot(*rotation.location(cell)) + DESIGN.hit_radius <= DESIGN.arena_radius
    assert rotation.nearest_cell(rotation.location(cell)) == cell


def test_the_edge_of_a_hit_zone_and_a_missed_response():
    assert is_correct(Point(0.66, 0), Point(0, 0), DESIGN.hit_radius)
    assert not is_correct(Point(0.67, 0), Point(0, 0), DESIGN.hit_radius)
    assert not is_correct(None, Point(0, 0), DESIGN.hit_radius)
