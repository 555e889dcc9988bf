"""The network is checked against transformers' own Llama, fed one query a sequence."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import LlamaConfig, LlamaForCausalLM

from model_runner.network import model
from model_runner.network.metalearning import untrained
from model_runner.network.model import Inputs, Transformer, losses
from study.settings.network import Architecture, Network

SMALL = Architecture(layers=3, heads=2, width=16, feed_forward=24, matrix_sd=0.3)


def random_inputs(seed, episodes=2, examples=9, queries=4):
    rng = torch.Generator().manual_seed(seed)
    inputs = Inputs(
        torch.randint(5, (episodes, examples, 4), generator=rng),
        torch.randint(5, (episodes, queries, 2), generator=rng),
        torch.randint(examples + 1, (episodes, queries), generator=rng),
    )
    return inputs, torch.randint(9, (episodes, queries, 2), generator=rng)


def as_llama_weights(network):
    """Our weights under Llama's names. Gradients flow back through the rearrangement."""
    shape = network.architecture
    w = {name: weight[0].squeeze(0) for name, weight in network.weights.items()}
    # We turn neighbouring units together, and Llama turns the two halves of a head.
    halves = torch.arange(shape.width).view(shape.heads, -1, 2).mT.flatten()
    found = {
        "model.embed_tokens.weight": w["embedding"],
        "model.norm.weight": w["readout_norm"],
        "lm_head.weight": w["readout"].T,
    }
    for layer in range(shape.layers):
        query, key, value = w[f"{layer}.query_key_value"].T.chunk(3)
        query_bias, key_bias = w[f"{layer}.query_key_bias"].chunk(2)
        gate, up = w[f"{layer}.gate_up"].T.chunk(2)
        block = {
            "input_layernorm.weight": w[f"{layer}.attention_norm"],
            "self_attn.q_proj.weight": query[halves],
            "self_attn.q_proj.bias": query_bias[halves],
            "self_attn.k_proj.weight": key[halves],
            "self_attn.k_proj.bias": key_bias[halves],
            "self_attn.v_proj.weight": value,
            "self_attn.o_proj.weight": w[f"{layer}.attention_out"].T,
            "post_attention_layernorm.weight": w[f"{layer}.feed_forward_norm"],
            "mlp.gate_proj.weight": gate,
            "mlp.up_proj.weight": up,
            "mlp.down_proj.weight": w[f"{layer}.down"].T,
        }
        found |= {f"model.layers.{layer}.{name}": weight for name, weight in block.items()}
    return found


def llama_logits(network, inputs):
    shape = network.architecture
    llama = LlamaForCausalLM(
        LlamaConfig(
            vocab_size=model.VOCABULARY,
            hidden_size=shape.width,
            intermediate_size=shape.feed_forward,
            num_hidden_layers=shape.layers,
            num_attention_heads=shape.heads,
            attention_bias=True,
            rope_parameters={"rope_type": "default", "rope_theta": shape.rotary_base},
        )
    )
    weights, logits = as_llama_weights(network), []
    for examples, queries, visible in zip(*(part.tolist() for part in inputs), strict=True):
        for (colour, animal), count in zip(queries, visible, strict=True):
            tokens = []
            for c, a, x, y in examples[:count]:
                tokens += [c, 5 + a, model.COLON, 10 + x, 10 + y, model.SEPARATOR]
            tokens += [colour, 5 + animal, model.COLON, model.MASK, model.MASK]
            output = torch.func.functional_call(llama, weights, torch.tensor([tokens]))
            logits.append(output.logits[0, -2:])
    return torch.stack(logits).unflatten(0, inputs.visible.shape)


def gradients(network, logits, targets):
    return torch.autograd.grad(losses(logits, targets).sum(), list(network.weights.values()))


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 5))
def test_packing_changes_neither_logits_nor_gradients(seed, examples, queries):
    network = untrained(SMALL, seed).trainable()
    inputs, targets = random_inputs(seed, 2, examples, queries)
    packed, stock = network(network.pack(inputs)).logits, llama_logits(network, inputs)
    torch.testing.assert_close(packed, stock, atol=1e-4, rtol=1e-4)
    ours, theirs = gradients(network, packed, targets), gradients(network, stock, targets)
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_stacked_copies_behave_as_separate_networks():
    singles = [untrained(SMALL, seed).trainable() for seed in range(3)]
    weights = {n: torch.cat([one.weights[n] for one in singles]) for n in singles[0].weights}
    stack = Transformer(SMALL, weights)
    inputs, targets = random_inputs(0, episodes=6)
    together = stack(stack.pack(inputs)).logits
    stacked_gradients = gradients(stack, together, targets)
    for copy, one in enumerate(singles):
        own = slice(2 * copy, 2 * copy + 2)
        alone = one(one.pack(Inputs(*(part[own] for part in inputs)))).logits
        torch.testing.assert_close(together[own], alone, atol=1e-4, rtol=1e-4)
        for both, single in zip(
            stacked_gradients, gradients(one, alone, targets[own]), strict=True
        ):
            torch.testing.assert_close(both[copy], single[0], atol=1e-4, rtol=1e-4)


def test_the_paper_preset_has_the_papers_size_but_for_the_vocabulary():
    weights = untrained(Network(preset="paper").architecture, 1).weights
    inner = sum(w.numel() for name, w in weights.items() if name not in ("embedding", "readout"))
    assert inner + 2 * 24 * 64 == 496_192
