"""The time and peak memory of `curriculab import`, for `standard` participants.

python -m benchmarks.importing [PARTICIPANTS...]

The baseline is pandas reading the same file, with no check and no database.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from study.folder import create_study
from study.settings import Settings
from study.sheets import csv_text
from study.storage.records import trial_rows


def write_trials(path: Path, participants: int) -> None:
    design, rng = Settings().design, Random(1)
    with path.open("w", encoding="utf-8") as file:
        for number in range(participants):
            curriculum, rotation = design.conditions[number % len(design.conditions)]
            facts = {"participant": f"S{number}", "curriculum": curriculum, "rotation": rotation}
            rows = []
            for row in trial_rows(design.schedule(curriculum, rng), rotation, design.stimuli):
                x, y = (round(rng.gauss(row[f"target_{axis}"], 0.5), 4) for axis in "xy")
                answer = {"response_x": x, "response_y": y, "rt_ms": rng.randrange(500, 3000)}
                rows.append(facts | row | answer)
            if number == 0:
                file.write(csv_text([rows[0]]))
            file.write(csv_text(row.values() for row in rows))


def measure(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of a Python process."""
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            path, folder = Path(scratch, "trials.csv"), Path(scratch, "study")
            write_trials(path, size)
            create_study(folder, Settings())
            base = measure("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", path)
            ours = measure("-m", "curriculab", "import", path, "--study", folder)
            print(
                f"{size:,} participants, {path.stat().st_size / 1e6:.0f} MB: {ours[0]:.0f} CPU s"
                f" ({ours[0] / base[0]:.0f}× pandas), {ours[1]:.0f} MB ({ours[1] / base[1]:.2f}×)",
                flush=True,
            )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [400, 4000])
