"""The few-shot stage for any learner, through the same interface as a yoked run."""

from collections.abc import Sequence
from typing import Any

from model_runner.learner import Learner, OnlineLearner, answer_as
from model_runner.replication.episodes import Episode, Tables
from study.task.schedule import Phase


def few_shot(learner: Learner, identity: dict[str, Any], episodes: Sequence[Episode]) -> Tables:
    """Rows for `results.csv`, and every answer as given."""
    stimuli = learner.options.settings.design.stimuli
    chooses_a_location = isinstance(learner, OnlineLearner)
    given = answer_as(learner, identity, [e.script(stimuli, chooses_a_location) for e in episodes])
    tables: Tables = {"results": [], "answers": []}
    for episode, answers in zip(episodes, given, strict=True):
        asked = [trial for trial in episode.trials if trial.phase is Phase.TEST]
        for trial, answer in zip(asked, answers, strict=True):
            target = episode.task.numbers(trial.cell)
            colour, animal = stimuli.words(trial.cue)
            first, second = answer.numbers or (None, None)
            tables["answers"].append(
                {"learner": learner.name, **episode.labels, "colour": colour, "animal": animal}
                | {"target_1": target[0], "target_2": target[1]}
                | {"answer_1": first, "answer_2": second, "text": answer.text}
            )
        numbers = {trial: answer.numbers for trial, answer in zip(asked, answers, strict=True)}
        tables["results"] += episode.results(learner.name, "few-shot", numbers)
    return tables
