"""Finding each animal's silhouette."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from study.errors import UserError
from study.files import read_text, require_file
from study.folder import Study

BUILT_IN = Path(__file__).parents[1] / "animals"
MEDIA_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}
MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Picture:
    path: Path
    content: bytes

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def built_in(self) -> bool:
        return self.path.parent == BUILT_IN

    @property
    def hashable(self) -> str:
        """What a design's id is made from."""
        return self.content.decode() if self.suffix == ".svg" else sha256(self.content).hexdigest()


def load_picture(study: Study, animal: str) -> Picture:
    """The study's own SVG or PNG of that name, in any letter case, or else the built-in one."""
    own, names = study.folder / "animals", {animal + suffix for suffix in MEDIA_TYPES}
    for folder in own, BUILT_IN:
        found = [path for path in sorted(folder.glob("*")) if path.name.lower() in names]
        if len(found) > 1:
            raise UserError(f"{found[0]} and {found[1].name} both show {animal!r}. Remove one.")
        if found:
            return _read(found[0])
    built_in = ", ".join(sorted(path.stem for path in BUILT_IN.glob("*.svg")))
    raise UserError(
        f"design.animals names {animal!r}, which has no picture. Save a silhouette as"
        f" {own / animal}.svg or .png, or choose from: {built_in}."
    )


def _read(path: Path) -> Picture:
    if path.suffix.lower() == ".svg":
        return Picture(path, read_text(path, max_bytes=MAX_BYTES).encode())
    require_file(path, max_bytes=MAX_BYTES)
    return Picture(path, path.read_bytes())
