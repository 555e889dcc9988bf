"""What every method of a `Study` starts from, and the plainest thing that one returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from study.folder import Study
    from study.settings import Settings


class StudyFolder:
    """Its files are read anew for each call, so that an edit to them counts at once."""

    def __init__(self, folder: Path | str | None = None) -> None:
        """Without a folder, it is the current one, which need not hold a study."""
        self.folder = Path(folder or ".").expanduser().resolve()
        self.is_study = folder is not None or (self.folder / "study.toml").exists()

    @property
    def settings(self) -> "Settings":
        """What study.toml says now. Where there is no study, they are the defaults."""
        from study.folder import settings_or_defaults
        from study.settings import Settings

        return settings_or_defaults(self.folder) if self.is_study else Settings()

    def open(self) -> "Study":
        """The settings and database, as the other packages take them."""
        from study.folder import open_study

        return open_study(self.folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"curriculab.open_study({str(self.folder)!r})"


@dataclass(frozen=True, repr=False)
class Summary:
    """What a command did, in sentences."""

    findings: Sequence[str]
    labels: Sequence[str] = ()
    """After `run` or `fit`, the name that each model has in tables and figures."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)
