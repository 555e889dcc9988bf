"""Models that train in a second, for tests that need the machinery and no result."""

from model_runner.learner import Answer, Learner
from study.settings import Settings

TINY = {
    "architecture": {"layers": 2, "heads": 2, "width": 16, "feed_forward": 16},
    "metalearning": {"episodes": 50, "batch_episodes": 4, "validate_every": 3, "max_steps": 9},
    "finetuning": {"steps_per_block": 2, "sweep_rates": [0.01], "sweep_episodes": 1},
    "yoked": {"steps": 1},
}


def tiny(**changes):
    """For example `tiny(metalearning={"max_steps": 3})`."""
    return Settings(network={name: table | changes.get(name, {}) for name, table in TINY.items()})


class Forgetful(Learner):
    """Learns nothing in context. Fine-tuned, it knows the cues of its last two steps."""

    def answer(self, scripts):
        return [[Answer(None) for step in s.steps if step.asked] for s in scripts]

    def finetuning_rule(self):
        return {"blocks": 2, "steps_per_block": 2, "description": "It keeps two steps."}

    def finetune(self, script, plan, watch):
        def known(done):
            return {cue for batch in plan[:done][-2:] for cue in batch}

        final = [s.feedback if n in known(len(plan)) else None for n, s in enumerate(script.steps)]
        return final, [[cue in known(done) for cue in range(9)] for done in watch]
