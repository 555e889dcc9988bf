"""The few-shot stage for any learner, through the same interface as a yoked run."""

from collections.abc import Sequence

from model_runner.engine import Runner
from model_runner.replication.episodes import Episode, Tables
from model_runner.user_code import is_built_in
from study.task.schedule import Phase


def few_shot(runner: Runner, episodes: Sequence[Episode]) -> Tables:
    """Rows for `results.csv`, and every answer as given."""
    learner, stimuli = runner.learner, runner.learner.options.settings.design.stimuli
    scripts = [e.script(stimuli, list_locations=not is_built_in(type(learner))) for e in episodes]
    given = runner.answers(runner.cases(scripts))
    tables: Tables = {"results": [], "answers": []}
    for episode, answers in zip(episodes, given, strict=True):
        asked = [trial for trial in episode.trials if trial.phase is Phase.TEST]
        for trial, answer in zip(asked, answers, strict=True):
            target = episode.task.numbers(trial.cell)
            colour, animal = stimuli.words(trial.cue)
            first, second = answer.numbers or (None, None)
            tables["answers"].append(
                {"learner": learner.label, **episode.labels, "colour": colour, "animal": animal}
                | {"target_1": target[0], "target_2": target[1]}
                | {"answer_1": first, "answer_2": second, "text": answer.text}
            )
        numbers = {trial: answer.numbers for trial, answer in zip(asked, answers, strict=True)}
        tables["results"] += episode.results(learner.label, "few-shot", numbers)
    return tables
