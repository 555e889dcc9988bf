"""Commands for planning a study: `choose`, `predict`, `recover`, `power` and `preregister`."""

from typing import Any

from curriculab.api import Study
from curriculab.terminal import options_from, suggest


@options_from(Study.choose)
def choose(study: Study, *models: str, **options: Any) -> None:
    print(found := study.choose(*models, **options))
    adopt = " To take the winner, copy best.toml from beside it over study.toml."
    print(f"Next: open {found.address}.{adopt * ('best' in set(found.tables['designs'].standing))}")


@options_from(Study.predict)
def predict(study: Study, *models: str, **options: Any) -> None:
    print(found := study.predict(*models, **options))
    then = suggest("preregister", study.folder)
    print(f"Next: open {found.address}, settle the plan, and run `{then}`.")


@options_from(Study.recover)
def recover(study: Study, *models: str, **options: Any) -> None:
    print(found := study.recover(*models, **options))
    print(f"Next: open {found.address} in a browser.")


@options_from(Study.power)
def power(study: Study, **options: Any) -> None:
    print(study.power(**options))
    print("Next: set per_condition under [recruitment] in study.toml.")


@options_from(Study.preregister)
def preregister(study: Study) -> None:
    print(study.preregister())
    path = study.folder / "preregistration.md"
    print(f"Next: upload {path} to OSF or AsPredicted. Only their timestamp is independent proof.")


COMMANDS = (choose, predict, recover, power, preregister)
