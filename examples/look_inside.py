"""Draw what the network attends to, and its hidden states, on one participant's trial.

python look_inside.py STUDY PARTICIPANT TRIAL [FIGURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from model_runner.network.inside import look_inside

study, participant, trial, *rest = sys.argv[1:]
inside = look_inside(study, participant, int(trial))
layers, heads, tokens, _ = inside.attention.shape

figure = Figure(figsize=(12, 9), layout="constrained")
*answers, states = figure.subplots(3, sharex=True, height_ratios=(3, 3, 1.2))
names = [f"layer {layer + 1}, head {head + 1}" for layer in range(layers) for head in range(heads)]
for ax, mask, number in zip(answers, (-2, -1), inside.answer, strict=True):
    drawn = ax.imshow(
        inside.attention[:, :, mask].reshape(-1, tokens),
        cmap="Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
    )
    ax.set_title(f"Attention from the mask where it answers {number}")
    ax.set_yticks(range(len(names)), names, fontsize=7)
    figure.colorbar(drawn)

directions = inside.hidden / np.linalg.norm(inside.hidden, axis=-1, keepdims=True)
likeness = (directions * directions[:, -1:]).sum(-1)
figure.colorbar(states.imshow(likeness, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto"))
states.set_title("Cosine between each token's hidden state and the last mask's")
states.set_yticks(range(layers + 1), ["embedding", *(f"layer {n + 1}" for n in range(layers))])
states.set_xticks(range(tokens), inside.tokens, rotation=90, fontsize=8)
figure.suptitle(f"Network {inside.network_seed}, trial {trial}")

path = rest[0] if rest else "inside.png"
figure.savefig(path, dpi=120)
print(f"Wrote {path}.")
