"""`openai:` against llama.cpp's server, which is given the very weights that `hf:` runs."""

import shutil
from dataclasses import replace

import pytest

from study.errors import UserError
from tests.model_runner.language.llama_cpp import llama_server, write_gguf
from tests.model_runner.language.stand_ins import learner, script
from tests.studies import require

WEIGHTS = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 512


@pytest.fixture
def real_server(tmp_path, monkeypatch):
    require(shutil.which("llama-server"), "llama.cpp's llama-server is not on PATH")
    weights = tmp_path / "model.gguf"
    write_gguf(learner(WEIGHTS).loader, weights)
    with llama_server(weights, f"-c {CONTEXT} -np 1 --flash-attn off") as (address, _):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield
    weights.unlink()


def test_a_real_server_gives_the_same_answers_and_its_limits_are_reported(real_server, tmp_path):
    base = {"always_chat": False}
    for format_, rotation in ("paper", "rotated"), ("chat", "unrotated"):
        whole = script(rotation=rotation)
        given, settings = (
            replace(whole, steps=whole.steps[:13]),
            {"format": format_, "reply_tokens": 6},
        )
        hosted = learner("openai:smol", tmp_path, hosted=base, **settings)
        hosted.check([given])
        [served] = hosted.answer([given])
        [local] = learner(WEIGHTS, **settings).answer([replace(given, locations=())])
        assert [answer.numbers for answer in served] == [answer.numbers for answer in local]
        assert all(a.text.startswith(b.text) for a, b in zip(served, local, strict=True))
        assert len({answer.numbers for answer in served}) > 3, "agreement on one answer is cheap"

    with pytest.raises(UserError, match=r'context size.*context = "distinct"'):
        learner("openai:smol", tmp_path).check([script(rounds=14)])
    with pytest.raises(UserError, match="does not echo the log-probabilities"):
        learner("openai:smol", tmp_path, hosted=base | {"probabilities": True}).check([script()])
