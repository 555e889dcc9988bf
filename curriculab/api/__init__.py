"""The Python API. Each module holds the methods for one part of the work.

Heavy packages are imported inside the methods, so that `--help` answers at once.
"""

from pathlib import Path
from typing import Any

from curriculab.api.archiving import Archiving
from curriculab.api.choosing import Choosing
from curriculab.api.data import Data
from curriculab.api.models import Models
from curriculab.api.planning import Planning
from curriculab.api.replication import Replication
from curriculab.api.reporting import Reporting
from study.errors import UserError


class Study(Planning, Choosing, Data, Models, Replication, Reporting, Archiving):
    """A study. Each method takes the options of the command of the same name."""


def open_study(folder: Path | str = ".") -> Study:
    """The study that `new_study` or `curriculab init` made in this folder."""
    study = Study(folder)
    study.open()
    return study


def new_study(folder: Path | str, preset: str = "standard", **changes: Any) -> Study:
    """Make a study as `curriculab init` does, with changes such as `design={"rounds": 4}`."""
    from study.folder import create_study
    from study.settings import Settings
    from study.settings.design import PRESETS
    from study.settings.presets import preset_settings
    from study.settings.reading import checked_settings

    if preset.lower() not in PRESETS:
        raise UserError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    values = preset_settings(preset.lower()).model_dump(mode="json", exclude_defaults=True)
    for key, value in changes.items():  # a table changes only the keys that it names
        both_tables = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if both_tables else value
    study = Study(folder)
    create_study(study.folder, checked_settings(values, Settings, "new_study"))
    return study
