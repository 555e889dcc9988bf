"""Commands on the trial table: `report`, `export` and `import`."""

from pathlib import Path
from typing import Any

from curriculab.api import Study
from curriculab.terminal import options_from, suggest


@options_from(Study.report)
def report(study: Study, **options: Any) -> None:
    print(found := study.report(**options))
    print(f"Wrote {found.page}, with effects.csv, tables/ and figures/ beside it.")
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


COMMANDS = (report, export, import_)
