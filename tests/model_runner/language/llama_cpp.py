"""llama.cpp's server on loopback, given the very weights that `hf:` runs."""

import json
import subprocess
import time
from contextlib import contextmanager

import gguf
import httpx

from tests.studies import free_port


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
    if tokeniser.chat_template:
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


@contextmanager
def llama_server(weights, options):
    """Yields the server's address and its process, once it is ready. It uses one core."""
    port, log = free_port(), weights.with_suffix(".log")
    command = ["llama-server", "-m", weights, "--host", "127.0.0.1", "--port", str(port)]
    command += f"--offline -t 1 --cache-type-k f32 --cache-type-v f32 {options}".split()
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                except httpx.HTTPError:
                    time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", server
        finally:
            server.kill()
