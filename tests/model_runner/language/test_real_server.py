"""`openai:` against llama.cpp's server, which is given the very weights that `hf:` runs."""

import json
import shutil
import subprocess
import time
from dataclasses import replace

import gguf
import httpx
import pytest

from study.errors import UserError
from tests.model_runner.language.stand_ins import learner, script
from tests.studies import free_port, require

WEIGHTS = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 512


def write_gguf(loader, path):
    """A Llama model in llama.cpp's format, in float32."""
    config, tokeniser = loader.config, loader.tokeniser
    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_block_count(config.num_hidden_layers)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens = range(len(tokeniser))
    merges = json.loads(tokeniser.backend_tokenizer.to_str())["model"]["merges"]
    special, kinds = tokeniser.added_tokens_decoder, gguf.TokenType
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokeniser.convert_ids_to_tokens(list(tokens)))
    file.add_token_types([kinds.CONTROL if token in special else kinds.NORMAL for token in tokens])
    file.add_token_merges([" ".join(pair) for pair in merges])
    file.add_bos_token_id(tokeniser.bos_token_id)
    file.add_eos_token_id(tokeniser.eos_token_id)
    file.add_add_bos_token(False)
    file.add_chat_template(tokeniser.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in loader.model.named_parameters():
        if "q_proj" in name or "k_proj" in name:
            # Rotary pairs are neighbours there, and half a head apart here.
            halves = weight.view(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.transpose(1, 2).reshape(weight.shape)
        file.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.detach().numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    program = require(shutil.which("llama-server"), "llama.cpp's llama-server is not on PATH")
    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    weights, log = folder / "model.gguf", folder / "server.log"
    write_gguf(learner(WEIGHTS).loader, weights)
    options = f"--host 127.0.0.1 --port {port} --offline -c {CONTEXT} -np 1 -t 1"
    exact = "--cache-type-k f32 --cache-type-v f32 --flash-attn off"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [program, "-m", weights, *options.split(), *exact.split()], stdout=output, stderr=output
        ) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                except httpx.HTTPError:
                    time.sleep(0.1)
            patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
            patch.delenv("OPENAI_API_KEY", raising=False)
            yield
        finally:
            server.kill()
    weights.unlink()


def test_a_real_server_gives_the_same_answers_and_its_limits_are_reported(llama_server, tmp_path):
    for format_, rotation in ("paper", "rotated"), ("chat", "unrotated"):
        given, settings = script(rotation=rotation), {"format": format_, "reply_tokens": 6}
        hosted = learner("openai:smol", tmp_path, **settings)
        hosted.check([given])
        [served] = hosted.answer([given])
        [local] = learner(WEIGHTS, **settings).answer([replace(given, locations=())])
        assert [answer.numbers for answer in served] == [answer.numbers for answer in local]
        assert all(a.text.startswith(b.text) for a, b in zip(served, local, strict=True))
        assert len({answer.numbers for answer in served}) > 3, "agreement on one answer is cheap"

    with pytest.raises(UserError, match=r'context size.*context = "distinct"'):
        learner("openai:smol", tmp_path).check([script(rounds=14)])
    with pytest.raises(UserError, match="does not echo the log-probabilities"):
        learner("openai:smol", tmp_path, hosted={"probabilities": True}).check([script()])
