"""Greedy answers to a `standard` participant's trials: `hf:` beside llama.cpp's server.

Both have the same float32 weights, a float32 key-value cache and one core. The server keeps its
prompt cache between requests, and stops each reply at the format's separator, as `hf:` does. With
--slots it decodes several replies at once. Times are CPU times, and leave out loading the weights
and the work of the server's client.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random

import httpx
import psutil
import torch

from model_runner.language.local import LocalModel
from model_runner.learner import Answer, Options, Script, make_script
from study.settings.design import PRESETS
from study.task.grid import Rotation
from tests.model_runner.language.llama_cpp import llama_server, write_gguf


def ours(model: LocalModel, script: Script) -> tuple[list[Answer], float]:
    start = time.process_time()
    [answers] = model.answer([script])
    return answers, time.process_time() - start


def theirs(
    model: LocalModel, script: Script, slots: int, flash_attention: str
) -> tuple[list[Answer], float]:
    prompts = [model.prompting.text(prompt) for prompt in model.prompting.prompts(script)]
    options = f"-c {2048 * slots} -np {slots} --flash-attn {flash_attention}"
    body = {"temperature": 0, "top_k": 1, "cache_prompt": True, "stop": [model.prompting.ending]}
    body["n_predict"] = model.settings.reply_tokens
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(model.loader, weights := Path(folder) / "model.gguf")
        with (
            llama_server(weights, options) as (address, server),
            httpx.Client(base_url=address, timeout=600) as client,
            ThreadPoolExecutor(slots) as pool,
        ):

            def ask(prompt: str) -> dict:
                return client.post("/completion", json=body | {"prompt": prompt}).json()

            ask("warm up")
            start = sum(psutil.Process(server.pid).cpu_times()[:2])
            replies = list(pool.map(ask, prompts))
            seconds = sum(psutil.Process(server.pid).cpu_times()[:2]) - start
    read = sum(reply["timings"]["prompt_n"] for reply in replies)
    written = sum(reply["timings"]["predicted_n"] for reply in replies)
    print(f"llama.cpp read {read:,} prompt tokens that were not cached, and wrote {written:,}")
    return [
        model.prompting.read(r["content"], cut_off=r["stop_type"] == "limit") for r in replies
    ], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-135M", help="one of SmolLM2's")
    parser.add_argument("--slots", type=int, default=1)
    parser.add_argument("--flash-attention", choices=["on", "off"], default="off")
    args = parser.parse_args()

    torch.set_num_threads(1)
    model, design = LocalModel(args.model, Options(device="cpu")), PRESETS["standard"]
    trials = design.schedule("blocked", Random(1))
    script = replace(make_script(trials, Rotation.UNROTATED, design.stimuli, ""), locations=())
    model.answer([replace(script, steps=script.steps[:2])])

    answers, before = ours(model, script)
    served, peer = theirs(model, script, args.slots, args.flash_attention)
    _, after = ours(model, script)
    same = sum(a.numbers == b.numbers for a, b in zip(answers, served, strict=True))
    print(f"hf: {before:.1f} s before and {after:.1f} s after; llama.cpp {peer:.1f} s")
    print(f"ratio: {2 * peer / (before + after):.1f}×; {same} of {len(answers)} answers agree")


if __name__ == "__main__":
    main()
