"""Loading `hf:` models, their identity, their tokens, and what is refused before any work."""

import gc
import json
import shutil
import weakref
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import torch
from huggingface_hub import constants
from huggingface_hub import errors as hub
from huggingface_hub.utils import httpx
from safetensors.torch import load_file, save_file

from model_runner import devices
from model_runner.language import loading
from study.errors import UserError
from study.settings.language import Language
from tests.model_runner.language.stand_ins import SMOL, learner, script, tiny_model, tiny_tokeniser


@pytest.fixture
def folder(tmp_path):
    return tiny_model(tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def first_prompt(model):
    return model.prompting.prompts(script())[1]


@pytest.mark.parametrize("format_", ["paper", "chat"])
def test_a_prompt_has_one_start_token_and_its_answer_has_the_space(folder, format_):
    model = learner(f"hf:{folder}", format=format_)
    pieces = model.loader.tokeniser.convert_ids_to_tokens
    query = model.query(first_prompt(model), script().locations)
    assert pieces(query.prompt)[0] == "<s>" and pieces(query.prompt).count("<s>") == 1
    assert pieces(query.locations[1]) == ["▁", "0", "▁1"]
    assert model.spelling.decode(query.locations[1]) == " 0 1"


def test_a_token_with_a_leading_space_ends_a_number_and_a_bare_digit_does_not(folder):
    model = learner(f"hf:{folder}")
    run_on = set(model.loader.tokeniser.convert_ids_to_tokens(model.spelling.run_on))
    assert {"0", "1", "t"} <= run_on
    assert not {"▁1", "▁cat", "▁", ";", "\n", "</s>"} & run_on


def test_a_token_that_straddles_prompt_and_answer_is_refused(tmp_path):
    tokeniser = tiny_tokeniser(merges=[(":", "▁")])
    with pytest.raises(UserError, match="joins the end of the prompt"):
        learner(f"hf:{tiny_model(tmp_path, tokeniser=tokeniser)}").check([script()])


def test_whatever_decides_the_answers_is_in_the_identity(folder):
    name = f"hf:{folder}"
    changes = {}, {"format": "instructed"}, {"context": "distinct"}, {"dtype": "bfloat16"}
    identities = [learner(name, **change).identity() for change in changes]
    assert learner(name, hosted={"retries": 1}).identity() == identities[0]
    identities.append(learner(name, formats={"paper": {"separator": " | "}}).identity())
    tiny_model(folder, initializer_range=0.1)
    identities.append(learner(name).identity())
    assert len({json.dumps(identity) for identity in identities}) == 6


def test_a_revision_is_recorded_as_its_commit():
    commit = learner(SMOL).identity()["revision"]
    assert len(commit) == 40
    assert learner(f"{SMOL}@main").identity()["revision"] == commit
    assert learner(f"{SMOL}@{commit}").loader.config.model_type == "llama"


def test_bfloat16_also_shares_its_context(folder):
    model = learner(f"hf:{folder}", dtype="bfloat16")
    assert len(model.answer([script()])[0]) == 25
    assert model.loader.model.dtype is torch.bfloat16 and model.shares_context(200)


def test_a_finished_model_makes_room_for_the_next_at_once(folder):
    model = learner(f"hf:{folder}")
    model.answer([script()])
    weights = [weakref.ref(weight) for weight in model.loader.model.parameters()]
    gc.disable()
    try:
        del model
        assert not any(weight() is not None for weight in weights)
    finally:
        gc.enable()


def test_a_history_longer_than_the_window_is_refused_without_the_weights(folder):
    edit_config(folder, max_position_embeddings=128)
    (folder / "model.safetensors").unlink()
    with pytest.raises(UserError, match=r'reads at most 128.*context = "distinct"'):
        learner(f"hf:{folder}").check([script(), script(rounds=2)])
    learner(f"hf:{folder}", context="distinct").check([script(rounds=2)])


def test_too_little_memory_is_found_without_the_weights(folder, monkeypatch):
    edit_config(
        folder, hidden_size=4096, head_dim=2048, intermediate_size=11008, num_hidden_layers=32
    )
    (folder / "model.safetensors").unlink()
    monkeypatch.setattr(loading, "free_memory", lambda _: 20e9)
    with pytest.raises(UserError, match=r"needs about 2\d\.\d GB; 20.0 GB is free.*bfloat16"):
        learner(f"hf:{folder}").answer([script()])
    assert "fits in memory" in learner(f"hf:{folder}", dtype="bfloat16").dry_run([script()])


def test_a_models_own_code_does_not_run_unless_trusted(folder, tmp_path):
    ran = tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w').close()")
    edit_config(folder, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(UserError, match="trust_remote_code = true"):
        learner(f"hf:{folder}").check([script()])
    assert not ran.exists()


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    weights = {name: value.clone() for name, value in weights.items() if name != "lm_head.weight"}
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "neither a folder here nor a model's name"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "could not be loaded"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no file named model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("half"), "could not be loaded"),
        (lambda folder: [path.unlink() for path in folder.glob("tok*")], "tokeni[sz]er"),
        (
            lambda folder: edit_config(folder, hidden_size="wide"),
            "could not be loaded.*hidden_size",
        ),
        (drop_a_weight, "lm_head.weight, and they would be random"),
        (lambda folder: edit_config(folder, intermediate_size=48), "would be random"),
        (lambda folder: edit_config(folder, model_type="t5"), "not a causal language model"),
        (lambda folder: tiny_model(folder, "bert"), "not a causal language model"),
    ],
)
def test_a_broken_model_gets_a_plain_message(folder, damage, message):
    damage(folder)
    with pytest.raises(UserError, match=message):
        model = learner(f"hf:{folder}")
        model.identity()
        model.answer([script()])


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (hub.GatedRepoError, 403, "is gated. Accept its terms"),
        (hub.RepositoryNotFoundError, 401, "no such model"),
        (hub.RevisionNotFoundError, 404, "no such revision"),
    ],
)
def test_the_hubs_refusals_are_explained(monkeypatch, error, status, message):
    def refuse(*_, **__):
        response = httpx.Response(status, request=httpx.Request("GET", "http://127.0.0.1/"))
        raise OSError("as transformers wraps it") from error("refused", response=response)

    monkeypatch.setattr(loading.AutoConfig, "from_pretrained", refuse)
    with pytest.raises(UserError, match=message):
        learner(f"hf:owner/model@{'0' * 40}").check([script()])


def test_offline_only_a_model_that_was_downloaded_can_run(tmp_path, monkeypatch):
    identity = learner(SMOL).identity()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert learner(SMOL).identity() == identity
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=r"has not been downloaded.*cannot be reached"):
        learner(SMOL).identity()


def test_a_chat_format_needs_a_chat_template():
    with pytest.raises(UserError, match="no chat template"):
        learner(SMOL, format="chat").check([script()])


def test_a_dry_run_shows_prompts_without_the_weights(folder):
    (folder / "model.safetensors").unlink()
    model = learner("hf:model", folder=folder.parent)
    said = model.dry_run(iter([script(), script(seed=1)]))
    assert model.prompting.text(model.prompting.prompts(script())[-1]) in said
    assert "50 answers" in said


def test_a_templates_date_is_fixed_and_recorded(tmp_path):
    tokeniser = tiny_tokeniser()
    undated = learner(f"hf:{tiny_model(tmp_path / 'undated')}", format="chat")
    tokeniser.chat_template = "{{ strftime_now('%d %B %Y') }}" + tokeniser.chat_template
    model = learner(f"hf:{tiny_model(tmp_path, tokeniser=tokeniser)}", format="chat")
    assert model.spelling.text(first_prompt(model)).startswith("01 January 2025<s>")
    assert model.identity()["date"] == "2025-01-01" and "date" not in undated.identity()


@pytest.mark.parametrize("opened_by_the_template", [False, True])
def test_a_thinking_model_is_read_and_scored_after_its_thinking(tmp_path, opened_by_the_template):
    tokeniser = tiny_tokeniser()
    tokeniser.add_tokens(["<think>", "</think>"])
    if opened_by_the_template:
        tokeniser.chat_template += "<think>"
    name = f"hf:{tiny_model(tmp_path, tokeniser=tokeniser)}"
    model, given = learner(name, format="chat", reply_tokens=20), script()
    given = replace(given, steps=given.steps[:1])
    asked = model.spelling.text(model.prompting.prompts(given)[0])
    reply = "<think>2 2 ;</think>\n3 1"
    text = f"{asked.removesuffix('<think>')}{reply}</s>"
    taught = torch.tensor([tokeniser.encode(text, add_special_tokens=False)])
    optimiser = torch.optim.Adam(model.loader.model.parameters(), 0.02)
    for _ in range(80):
        model.loader.model(input_ids=taught, labels=taught).loss.backward()
        optimiser.step()
        optimiser.zero_grad()

    [[answer]] = model.answer([given])
    assert (answer.numbers, answer.text) == ((3, 1), reply)
    assert answer.probabilities[given.locations.index((3, 1))] > 0.5


def test_loading_is_announced(folder):
    model, shown = learner(f"hf:{folder}"), []
    model.prepare(lambda name, done, _: shown.append((name.split()[0], done)))
    model.answer([script()])
    assert shown == [("Finding", 0), ("Finding", 1), ("Loading", 0), ("Loading", 1)]


def test_a_gpu_that_cannot_be_used_is_not_picked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert devices.pick_device("auto").type != "cuda"
    with pytest.raises(UserError, match="no device 'cuda'"):
        devices.pick_device("cuda")


@pytest.mark.parametrize(
    "limit", [{"MEM_PER_NODE": "400"}, {"MEM_PER_CPU": "200", "CPUS_ON_NODE": "2"}]
)
def test_a_slurm_jobs_limit_counts(folder, monkeypatch, limit):
    for name, value in (limit | {"JOB_ID": "1"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with pytest.raises(UserError, match=r"needs about 0.5 GB.*Give the job more"):
        learner(f"hf:{folder}").answer([script()])


@pytest.mark.parametrize(
    ("own", "path"),
    [
        ("0::/job/step", "job/memory.max"),
        ("4:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_control_groups_limit_counts(tmp_path, monkeypatch, own, path):
    files = {"own": f"1:cpu:/\n{own}\n", "job/step/memory.max": "max\n", path: "1000\n"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert devices.free_memory(torch.device("cpu")) > 0
    monkeypatch.setattr(devices, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(devices, "CGROUPS", tmp_path)
    assert devices.free_memory(torch.device("cpu")) == 0


def test_weights_bound_for_a_gpu_must_fit_in_the_hosts_memory_too(folder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (80e9, 80e9))
    loader = loading.ModelLoader(str(folder), Language(), torch.device("cuda:0"), folder)
    loader.check_memory(100)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(UserError, match="is free on cpu"):
        loader.check_memory(100)
