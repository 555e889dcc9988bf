"""Commands on the trial table: `report`, `export`, `import`, `archive` and `reproduce`."""

from pathlib import Path
from shlex import quote
from typing import Any

import typer

from curriculab.api import Study, archiving
from curriculab.terminal import options_from, suggest


@options_from(Study.report)
def report(study: Study, **options: Any) -> None:
    print(found := study.report(**options))
    print(f"Wrote {found.page}, with effects.csv, tables/, figures/ and paper/ beside it.")
    print(f"Next: open {found.address} in a browser.")


@options_from(Study.export)
def export(study: Study, **options: Any) -> None:
    print(study.export(**options))
    print(f"Next: analyse it as you like, or run `{suggest('report', study.folder)}`.")


@options_from(Study.import_)
def import_(study: Study, file: Path, **options: Any) -> None:
    print(study.import_(file, **options))
    if file.suffix.lower() != ".json":
        run, report = (suggest(command, study.folder) for command in ("run network", "report"))
        print(f"Next: `{run}`, then `{report}`.")


@options_from(Study.archive)
def archive(study: Study, **options: Any) -> None:
    print(study.archive(**options))
    check = suggest(f"reproduce {quote(str(options['out']))}", Path())
    print(f"Next: check it with `{check}`, and publish the folder.")


@options_from(archiving.reproduce)
def reproduce(folder: Path, **options: Any) -> None:
    print(found := archiving.reproduce(folder, **options))
    if not found.matches:
        raise typer.Exit(1)


COMMANDS = (report, export, import_, archive, reproduce)
