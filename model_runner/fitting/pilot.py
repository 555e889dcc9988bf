"""A pilot's fitted people, from whom `predict NAME-fitted` plans a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select

from model_runner.learner import Learner, Options, Values
from model_runner.registry import Model, load_learner
from study.errors import UserError
from study.folder import Study
from study.storage.database import snapshot
from study.storage.sample import default_source, usable
from study.storage.tables import Source, participants, runs, yokings


@dataclass(frozen=True)
class FittedPeople:
    learner: Learner
    """The model that was fitted, under the fit's label."""
    values: list[Values]
    description: str


def fitted_people(
    pilot: Study, label: str, options: Options, given: Sequence[Model]
) -> FittedPeople:
    """The usable participants of a fit such as `rule-fitted`. A class must be among `given`."""
    with snapshot(pilot.engine) as db:
        source, run = default_source(db), db.execute(select(runs).filter_by(learner=label)).first()
        query = (
            select(yokings.c.parameters).filter_by(run=run.id if run else None).join(participants)
        )
        query = query.where(participants.c.source == source, usable(pilot.settings.exclusions))
        people = db.scalars(query.order_by(participants.c.id)).all()
    name = label.rpartition("-fitted")[0]
    if run is None or not people:
        raise UserError(
            f"{pilot.folder} holds no {label} for its {source} participants. Run `curriculab fit"
            f" {name}` there, or name the study that was fitted with --pilot."
        )
    model = next((each for each in given if getattr(each, "__name__", None) == name), name)
    learner = load_learner(model, replace(options, settings=pilot.settings, folder=pilot.folder))
    values: list[Values] = [run.identity["parameters"] | own for own in people]
    if gone := values[0].keys() - {*learner.parameters(), "lapse", "scatter"}:
        raise UserError(f"{name} no longer has the parameter {min(gone)}. Fit it again.")
    who = "people" if source is Source.HUMAN else "simulated participants"
    description = (
        f"{learner.description} Its parameters, scatter and lapse were those fitted to each of a"
        f" pilot's {who} ({len(values)} in all), and every condition was given the same ones."
    )
    labelled = type(learner)(learner.name, replace(learner.options, label=label))
    return FittedPeople(labelled, values, description.strip())
