from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from curriculab import Study
from model_runner.network import cache, metalearning
from model_runner.network.cache import checkpoint_path, metalearned
from model_runner.network.checkpoints import weights_hash
from model_runner.network.metalearning import Check, Training, draw_batch, draw_episodes, relabel
from model_runner.network.optimisers import orthogonalised
from study.errors import UserError
from study.settings.network import Metalearning, Network
from study.task.mappings import Split, orders
from tests.model_runner.tiny import TINY, tiny
from tests.studies import new_study

pytestmark = pytest.mark.usefixtures("own_cache")
SETTINGS = tiny().network


def train(settings=SETTINGS, seed=1):
    """The weights' hash, and the steps at which training reported progress."""
    steps = []
    trained = metalearned(settings, seed, "cpu", lambda _name, step, _total: steps.append(step))
    return weights_hash(trained.network.weights), steps


def training(all_numbers=False, **changes):
    settings = tiny(metalearning=changes).network
    cpu = torch.device("cpu")
    return Training(settings.architecture, settings.metalearning, 1, cpu, all_numbers)


def test_a_network_is_trained_once_and_depends_on_its_seed_and_settings():
    first, steps = train()
    assert steps == [3, 6, 9]
    assert train() == (first, [])
    assert train(tiny(yoked={"steps": 7}, finetuning={"rate": 0.5}).network) == (first, [])
    assert train(seed=2)[0] != first
    assert train(tiny(metalearning={"rotation": "rotated"}).network)[0] != first


def test_two_callers_at_once_train_it_once():
    with ThreadPoolExecutor(2) as threads:
        (one, steps), (other, more) = threads.map(lambda _: train(), range(2))
    assert one == other
    assert steps + more == [3, 6, 9]


@pytest.mark.parametrize("restart_after", [0, 3])
def test_interrupted_training_carries_on_to_the_same_weights(restart_after, monkeypatch):
    changes = {"warm_up_steps": 0, "cool_down_steps": 0, "restart_after": restart_after}
    settings = tiny(metalearning=changes).network
    unbroken = metalearned(settings, 1, "cpu")
    unbroken.path.unlink()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cache, "SAVE_EVERY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        metalearned(settings, 1, "cpu", interrupt)
    assert train(settings) == (weights_hash(unbroken.network.weights), [6, 9])
    assert metalearned(settings, 1, "cpu").checks == unbroken.checks
    assert not unbroken.path.with_suffix(".unfinished").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:],
        lambda data: data.replace(b"[[3, ", b"[[4, "),
        lambda data: data.replace(b"checksum", b"checksun"),
    ],
    ids=["empty", "cut short", "one bit of a weight", "its record", "its checksum"],
)
def test_a_damaged_checkpoint_is_reported_and_trained_again(damage, caplog):
    sound = train()
    path = checkpoint_path(SETTINGS, 1)
    path.write_bytes(damage(path.read_bytes()))
    assert train() == sound
    assert f"{path} is damaged" in caplog.text


def test_a_checkpoint_from_other_settings_is_reported_and_never_used(caplog):
    wanted, _ = train(), train(seed=2)
    checkpoint_path(SETTINGS, 2).replace(checkpoint_path(SETTINGS, 1))
    assert train() == wanted
    assert "other settings" in caplog.text


def test_training_ends_one_cool_down_after_the_target_is_first_reached():
    run = training(max_steps=1000, cool_down_steps=200, target_accuracy=0.9)
    run.checks = [Check(100, 0.5, 1)]
    assert run.last_step == 1000
    run.checks += [Check(200, 0.9, 1), Check(300, 0.8, 1), Check(350, 1, 1)]
    assert run.last_step == 400


@pytest.mark.parametrize(
    ("changes", "starts"),
    [
        ({"restart_after": 6}, [0, 0, 6, 6, 6]),
        ({"restart_after": 3}, [0, 3, 6, 9, 12]),
        ({"restart_after": 3, "target_accuracy": 0}, [0] * 5),
        ({"restart_after": 0}, [0] * 5),
    ],
)
def test_only_a_stuck_network_with_time_left_starts_again(changes, starts):
    settings = tiny(metalearning=changes | {"max_steps": 15}).network
    assert [check.started for check in metalearned(settings, 1, "cpu").checks] == starts


@pytest.mark.parametrize(("accuracy", "started"), [(0.39, 1500), (0.97, 0)])
def test_a_network_that_is_nearly_there_carries_on(accuracy, started):
    run = training(max_steps=5000)
    run.checks = [Check(1450, accuracy, 1), Check(1500, 0.3, 1)]
    assert run.started == started


def test_a_second_attempt_keeps_nothing_of_the_first():
    runs = [training(restart_after=3) for _ in range(2)]
    for weight in runs[1].weights.values():
        weight.detach().mul_(2)
    for run in runs * 2:
        run.train_to_next_check()
    assert runs[0].checks[0] != runs[1].checks[0]
    assert weights_hash(runs[0].weights) == weights_hash(runs[1].weights)


@given(st.integers(0, 10**6))
def test_relabelling_keeps_each_axiss_order_and_so_the_mapping(seed):
    episodes = draw_episodes(Metalearning(), Split.METALEARNING, 3, Random(seed))
    relabelled = relabel(episodes, torch.Generator().manual_seed(seed))
    assert torch.equal(relabelled[..., :2], episodes[..., :2])
    for before, after in zip(episodes, relabelled, strict=True):
        for axis in 2, 3:
            numbers, ranks = after[:, axis].unique(return_inverse=True)
            assert torch.equal(ranks, before[:, axis])
            assert set(numbers.tolist()) <= set(range(9))


@pytest.mark.parametrize(
    ("all_numbers", "threshold", "highest"), [(True, -1, 8), (True, 0.6, 4), (False, -1, 4)]
)
def test_high_numbers_come_only_once_the_low_ones_are_learned(
    all_numbers, threshold, highest, monkeypatch
):
    monkeypatch.setattr(metalearning, "RELABEL_ABOVE", threshold)
    run, met = training(all_numbers), []
    loss = run.loss
    run.loss = lambda inputs, targets: met.append(int(targets.max())) or loss(inputs, targets)
    for _ in range(2):
        run.train_to_next_check()
    assert (max(met[:3]), max(met[3:])) == (4, highest)
    assert [check.relabelled for check in run.checks] == [3 if highest == 8 else 0] * 2


def test_patience_starts_again_with_the_high_numbers():
    run = training(all_numbers=True, max_steps=5000)
    run.checks = [Check(1500, 0.5, 1, relabelled=1400)]
    assert run.started == 0
    run.checks += [Check(2900, 0.5, 1, relabelled=1400)]
    assert run.started == 2900


def test_train_builds_what_is_missing_and_rebuilds_into_a_folder(tmp_path, own_cache):
    assert (
        str(Study(new_study(tmp_path / "usual").folder).train()).count("ships with curriculab")
        == 10
    )
    assert not own_cache.exists()

    folder = new_study(tmp_path / "tiny", network=TINY).folder
    Study(folder).train(seed=2)
    Study(folder).train(seed=2, rebuild=tmp_path / "again")
    [cached], [rebuilt] = (at.rglob("*.safetensors") for at in (own_cache, tmp_path / "again"))
    assert cached.name == rebuilt.name
    assert weights_hash(load_file(cached)) == weights_hash(load_file(rebuilt))


def test_a_population_is_trained_in_several_processes(monkeypatch):
    monkeypatch.setattr(cache, "worker_count", lambda _device: 2)
    reports = []
    trained = cache.metalearn_population(SETTINGS, [1, 2], "cpu", lambda *r: reports.append(r[1:]))
    assert reports == [(0, 2), (1, 2), (2, 2)]
    assert len({weights_hash(one.network.weights) for one in trained.values()}) == 2


def test_divergence_is_a_message(monkeypatch):
    run = training()
    run.weights["readout"].detach().fill_(torch.inf)
    with pytest.raises(UserError, match=r"diverged.*network\.metalearning"):
        run.train_to_next_check()


def test_training_and_validation_episodes_keep_to_their_own_mappings():
    run = training()
    for episodes, split in (run.episodes, Split.METALEARNING), (run.validation, Split.VALIDATION):
        allowed = set(orders(split))
        for rows in episodes.tolist():
            by_cell = {(x, y): (colour, animal) for colour, animal, x, y in rows}
            diagonal = [by_cell[i, i] for i in range(5)]
            assert tuple(zip(*diagonal, strict=True)) in allowed


@given(st.integers(0, 10**6))
def test_a_short_query_asks_for_an_example_that_it_can_see(seed):
    settings = Metalearning(batch_episodes=3, queries=8, short_queries=2)
    episodes = draw_episodes(settings, Split.METALEARNING, 2, Random(seed))
    inputs, targets = draw_batch(episodes, settings, torch.Generator().manual_seed(seed))
    asked = torch.cat([inputs.queries, targets], -1).tolist()
    for examples, rows, visible in zip(
        inputs.examples.tolist(), asked, inputs.visible, strict=True
    ):
        assert all(rows[q] in examples[: visible[q]] and visible[q] < 9 for q in (0, 1))
        assert visible[2:].tolist() == [9] * 6


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_muon_evens_out_singular_values_and_keeps_their_directions(shape):
    matrices = 50 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalised(matrices) @ right.mT
    assert (core - torch.eye(16)).abs().max() < 0.35


def test_the_paper_preset_has_none_of_our_aids_and_can_be_overridden():
    paper = Network.model_validate({"preset": "Paper", "metalearning": {"max_steps": 7}})
    own = paper.metalearning
    assert (own.short_queries, own.look_back_weight, own.muon_rate, own.queries) == (0, 0, 0, 1)
    assert own.restart_after == 0
    assert (own.max_steps, paper.architecture.layers, paper.finetuning.rate) == (7, 12, 1e-4)


def test_a_network_trains_without_any_aid():
    plain = {"short_queries": 0, "look_back_weight": 0, "muon_rate": 0, "clip": 0}
    plain |= {"warm_up_steps": 0, "cool_down_steps": 0, "adam_rate": 0.01}
    settings = tiny(architecture={"query_key_bias": False}, metalearning=plain).network
    checks = metalearned(settings, 1, "cpu").checks
    assert checks[-1].loss < checks[0].loss < 2.2
