"""Shared-context scoring against one pass for each scored answer, in float32 on one core.

The shared path answers everything. The plain path would take hours on a whole history, so it is
timed on evenly spaced prompts and scaled up by the tokens that it has to read. Both use the same
weights and kernels, and must give the same answers. Times are CPU times. Memory is read from /proc,
so this needs Linux.
"""

import argparse
import math
import re
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from model_runner.language.local import LocalModel
from model_runner.language.scoring import TokenQuery, answer_separately
from model_runner.learner import Answer, Options, Script, make_script
from study.settings.design import PRESETS
from study.task.grid import Rotation
from study.task.schedule import make_schedule


def plain_tokens(query: TokenQuery) -> int:
    return sum(len(query.prompt) + len(location) for location in query.locations)


def print_peak(stage: str, weights: float) -> None:
    """The most resident memory since the last call. Mapped files count, as they do for `top`."""
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    print(f"  peak memory, {stage}: the weights + {int(found[1]) * 1024 / 1e9 - weights:.2f} GB")
    Path("/proc/self/clear_refs").write_text("5")


def compare(
    model: LocalModel, script: Script, answers: list[Answer], shared_s: float, sample: int
) -> None:
    queries = [model.query(prompt, script.locations) for prompt in model.prompting.prompts(script)]
    picked = [int((n + 0.5) * len(queries) / sample) for n in range(sample)]
    start = time.process_time()
    plain = [answer_separately(model.loader.model, model.reader, queries[n]) for n in picked]
    scale = sum(map(plain_tokens, queries)) / sum(plain_tokens(queries[n]) for n in picked)
    plain_s = (time.process_time() - start) * scale

    gaps = []
    for slow, quick in zip(plain, (answers[n] for n in picked), strict=True):
        assert slow.text == quick.text and slow.probabilities and quick.probabilities
        pairs = zip(slow.probabilities, quick.probabilities, strict=True)
        gaps += [abs(math.log(a / b)) for a, b in pairs]
    print(f"  one pass each: {plain_s:.0f} s, from {sample} of the answers")
    print(
        f"  ratio: {plain_s / shared_s:.0f}×; log-probabilities differ by {max(gaps):.1e} at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=["paper", "standard"])
    parser.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-135M")
    # The rotated task's answers share the fewest tokens, so it is the harder one to speed up.
    parser.add_argument("--rotation", type=Rotation, default=Rotation.ROTATED)
    parser.add_argument("--sample", type=int, default=4, help="answers to time the plain way")
    parser.add_argument("--last", type=int, help="answer only so many trials, at the end")
    args = parser.parse_args()

    torch.set_num_threads(1)
    model, design = LocalModel(args.model, Options(device="cpu")), PRESETS["standard"]
    whole = args.protocol == "standard"
    trials = (design.schedule if whole else make_schedule)("blocked", Random(1))
    script = make_script(trials, args.rotation, design.stimuli, "", ask_study_trials=whole)
    if args.last:
        unasked = (replace(step, asked=False) for step in script.steps[: -args.last])
        script = replace(script, steps=(*unasked, *script.steps[-args.last :]))

    model.answer([make_script(trials[:2], args.rotation, design.stimuli, "warm-up")])
    weights = model.loader.model.get_memory_footprint() / 1e9
    print(f"{args.model}, {weights:.2f} GB of weights; {args.protocol}, {args.rotation}")
    print_peak("loading", weights)

    start = time.process_time()
    [answers] = model.answer([script])
    shared_s = time.process_time() - start
    print_peak("answering", weights)
    print(f"  shared context: {shared_s:.1f} s for {len(answers)} answers", flush=True)
    if args.sample:
        compare(model, script, answers, shared_s, args.sample)


if __name__ == "__main__":
    main()
