"""The ten networks that ship with the package."""

from random import Random

import pytest
import torch

from model_runner.network.cache import POPULATION, SHIPPED, metalearn_population
from model_runner.network.episodes import STUDY_CUES, answer
from model_runner.network.metalearning import draw_episodes, relabel
from study.settings.network import Network
from study.task.mappings import Split

SETTINGS = Network()


def test_the_default_population_needs_neither_training_nor_a_cache(own_cache):
    paths = {one.path for one in metalearn_population(SETTINGS, POPULATION, "cpu").values()}
    assert paths == set(SHIPPED.iterdir())
    assert len(paths) == 10
    assert sum(path.stat().st_size for path in paths) < 8_000_000
    assert not own_cache.exists()


@pytest.mark.parametrize("seed", POPULATION)
def test_each_network_solves_validation_episodes_whatever_their_numbers(seed):
    [trained] = metalearn_population(SETTINGS, [seed], "cpu").values()
    low = draw_episodes(SETTINGS.metalearning, Split.VALIDATION, 20, Random(1))
    high, mixed = low + torch.tensor([0, 0, 4, 4]), relabel(low, torch.Generator().manual_seed(1))
    assert trained.accuracy >= 0.98
    for episodes in low, high, mixed:
        given = answer(trained.network, episodes, slice(STUDY_CUES, None))
        assert (given == episodes[:, STUDY_CUES:, 2:]).all(-1).float().mean() >= 0.95
