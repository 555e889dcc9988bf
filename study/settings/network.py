"""`[network]`: the metalearned transformer and how it learns."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from study.settings.section import AnyCase, CurriculumName, Distinct, RotationName, Section
from study.task.grid import Rotation

Rate = Annotated[float, Field(gt=0, le=1)]


class Architecture(Section):
    """A causal Llama-style decoder."""

    FIRST_SETTINGS = (
        "layers heads width feed_forward rotary_base query_key_bias matrix_sd embedding_sd"
    )

    layers: int = Field(default=4, ge=2, le=48)
    """Blocks of attention and feed-forward."""

    heads: int = Field(default=4, ge=1, le=64)
    """Attention heads in each block."""

    width: int = Field(default=64, ge=2, le=1024)
    """The size of each token's vector: an even number of units for each head."""

    feed_forward: int = Field(default=128, ge=1, le=4096)
    """Hidden units in each SwiGLU layer."""

    rotary_base: float = Field(default=100, gt=1)
    """The base of the rotary positions."""

    query_key_bias: bool = True
    """Whether queries and keys have biases. They start equal, which favours nearby tokens."""

    matrix_sd: float = Field(default=0.05, gt=0, le=10)
    """The standard deviation of the matrices' first values."""

    embedding_sd: float = Field(default=0.5, gt=0, le=10)
    """The standard deviation of the embeddings' first values."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError(f"width should be a multiple of {2 * self.heads}, twice the heads")
        return self


class Metalearning(Section):
    """How the network learns to learn in context, before it meets any participant's trials."""

    FIRST_SETTINGS = (
        "curriculum rotation episodes batch_episodes queries short_queries look_back_weight"
        " muon_rate adam_rate adam_beta2 clip warm_up_steps validate_every target_accuracy"
        " restart_after cool_down_steps max_steps"
    )

    curriculum: CurriculumName = "blocked"
    """The curriculum of the training and validation episodes."""

    rotation: RotationName = Rotation.UNROTATED
    """The rotation of the training and validation episodes."""

    episodes: int = Field(default=12_000, ge=1, le=1_000_000)
    """Training episodes, drawn once from the metalearning mappings."""

    batch_episodes: int = Field(default=16, ge=1, le=4096)
    """Episodes in each step."""

    queries: int = Field(default=16, ge=1, le=25)
    """Queries packed behind each episode's context."""

    short_queries: int = Field(default=4, ge=0, le=25)
    """How many of those see only the first few examples, and ask for one of them."""

    look_back_weight: float = Field(default=1, ge=0)
    """The weight of an extra loss: after the first block, name the four preceding tokens."""

    muon_rate: float = Field(default=0.01, ge=0, le=1)
    """Muon's learning rate, for the blocks' matrices. With 0, Adam trains them too."""

    adam_rate: Rate = 2e-3
    """Adam's learning rate, for all other weights."""

    adam_beta2: float = Field(default=0.98, ge=0, lt=1)
    """The decay of Adam's second moment."""

    clip: float = Field(default=1, ge=0)
    """The largest norm of a gradient. With 0, there is no clipping."""

    warm_up_steps: int = Field(default=100, ge=0)
    """Steps over which the rates rise from zero."""

    validate_every: int = Field(default=50, ge=1)
    """Steps between checks on 100 validation episodes. The best checked weights are kept."""

    target_accuracy: float = Field(default=0.98, ge=0, le=1)
    """The validation accuracy at which the cool-down starts."""

    restart_after: int = Field(default=1500, ge=0)
    """A network below nine tenths of that accuracy after so many steps is probably stuck, and
    starts again from new random weights. Raise this for a harder task. With 0, it never does."""

    cool_down_steps: int = Field(default=500, ge=0)
    """Last steps, over which the rates fall to zero. With 0, training runs to max_steps."""

    max_steps: int = Field(default=5000, ge=1)
    """Training ends here, whatever the accuracy."""

    @model_validator(mode="after")
    def _short_queries_fit(self) -> Self:
        if self.short_queries > self.queries:
            raise ValueError("short_queries should not be more than queries")
        return self


class FineTuning(Section):
    """Learning in weights in `replicate`. One rule serves every condition."""

    FIRST_SETTINGS = "rate epsilon blocks steps_per_block sweep_rates sweep_episodes"

    rate: Rate = 3e-3
    """Adam's learning rate."""

    epsilon: float = Field(default=1e-2, gt=0)
    """Adam's epsilon. A large one keeps updates in proportion to errors."""

    blocks: int = Field(default=4, ge=1, le=100)
    """Blocks of steps. Blocked fine-tuning alternates between groups A and B."""

    steps_per_block: int = Field(default=100, ge=1, le=100_000)
    """Gradient steps in each block."""

    sweep_rates: Annotated[tuple[Rate, ...], Field(max_length=20), Distinct] = (
        1e-3,
        3e-3,
        1e-2,
        3e-2,
    )
    """Rates to try on validation episodes, to show how much the result depends on `rate`."""

    sweep_episodes: int = Field(default=2, ge=1, le=100)
    """Validation episodes for each seed in that sweep, and in that of `--controls`."""

    control_rates: Annotated[tuple[Rate, ...], Field(max_length=20), Distinct] = (1e-4, 1e-3, 1e-2)
    """Rates that `--controls` tries on validation episodes, with each of `control_epsilons`."""

    control_epsilons: Annotated[tuple[Rate, ...], Field(max_length=20), Distinct] = (1e-8, 1e-2)
    """Epsilons that `--controls` tries."""


class Yoked(Section):
    """The networks that are yoked to participants: their memory, and their learning in weights."""

    FIRST_SETTINGS = "rate epsilon steps"

    numbers: Annotated[Literal["all", "paper"], AnyCase] = "all"
    """The numbers that they metalearn with: "all" for 0 to 8, or "paper" for 0 to 4, which leaves
    out the rotated task's higher numbers."""

    storing: float = Field(default=1, ge=0, le=1)
    """The chance that feedback on a cue enters the context, if it is not there already."""

    capacity: int = Field(default=9, ge=1, le=25)
    """The most examples that the context holds. The networks metalearn with nine."""

    when_full: Annotated[Literal["keep", "displace"], AnyCase] = "keep"
    """What a full context does with a new example: "keep" what it has, or let the new one
    "displace" the one that was seen longest ago."""

    lasting: float = Field(default=1, ge=0, le=1)
    """The chance that an example in the context outlasts a minute of the filler task."""

    draws: int = Field(default=10, ge=1, le=256)
    """Probabilities are a mean over this many draws, each with its own memory and with the next of
    the ten networks."""

    rate: Rate = 3e-4
    """Adam's learning rate, for `network` and `network-scratch` alike."""

    epsilon: float = Field(default=1e-3, gt=0)
    """Adam's epsilon."""

    steps: int = Field(default=4, ge=1, le=1000)
    """The most gradient steps after each feedback trial."""

    tolerance: float = Field(default=0.1, ge=0, lt=1)
    """No step is taken while the probability of a wrong answer is below this. With 0, every step
    is taken."""


PAPER: dict[str, dict[str, Any]] = {
    "architecture": {
        "layers": 12,
        "heads": 8,
        "rotary_base": 10_000,
        "query_key_bias": False,
        "matrix_sd": 0.02,
        "embedding_sd": 0.02,
    },
    "metalearning": {
        "batch_episodes": 256,
        "queries": 1,
        "short_queries": 0,
        "look_back_weight": 0,
        "muon_rate": 0,
        "adam_rate": 1e-3,
        "adam_beta2": 0.999,
        "clip": 0,
        "warm_up_steps": 0,
        "validate_every": 1172,  # an epoch: 12,000 episodes of 25 queries, in batches of 256
        "restart_after": 0,
        "cool_down_steps": 0,
        "max_steps": 500 * 1172,
    },
    "finetuning": {
        "rate": 1e-4,
        "epsilon": 1e-8,
        "steps_per_block": 1000,
        "sweep_rates": (1e-5, 1e-4, 1e-3),
    },
}


class Network(Section):
    """The metalearned network."""

    preset: Annotated[Literal["fast", "paper"], AnyCase] = "fast"
    """The defaults of the tables below, which show those of "fast". "paper" is Russin et al.'s
    architecture, optimiser and schedule, and needs a GPU."""

    architecture: Architecture = Architecture()
    metalearning: Metalearning = Metalearning()
    finetuning: FineTuning = FineTuning()
    yoked: Yoked = Yoked()

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or str(given.get("preset")).strip().lower() != "paper":
            return given
        tables = {name: given.get(name, {}) for name in PAPER}
        return given | {
            name: PAPER[name] | table for name, table in tables.items() if isinstance(table, dict)
        }
