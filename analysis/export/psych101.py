"""Psych-101 transcripts: each participant's session as text, with their clicks in << and >>."""

import json
import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.accuracy import is_own
from study.files import replacing
from study.task.schedule import Phase

INSTRUCTIONS = (
    "You will see coloured animals, one at a time. Each has hidden a treasure in a round arena of"
    " radius {radius:g}. The same animal in the same colour always uses the same place.\n"
    "Click where you think the treasure is. A place is written as x, y: the centre is 0.00, 0.00,"
    " x runs to the right and y runs up.\n"
    "On some turns you are then shown where the treasure was. On the others you are not, but your"
    " best guess still counts.\n"
)


def write_transcripts(trials: pd.DataFrame, path: Path) -> None:
    """One line of JSON for each participant. Models' answers are not transcribed."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for participant, rows in trials[is_own(trials)].groupby("participant"):
            turns = rows.to_dict("records")
            first = turns[0]
            text = "\n".join(
                [
                    INSTRUCTIONS.format(radius=first["arena_radius"]),
                    *map(_turn, [first, *turns], turns),
                ]
            )
            record = {
                "text": text,
                "experiment": f"curriculab/{first['source']}",
                "participant": participant,
                **{key: first[key] for key in ("source", "curriculum", "rotation", "finished")},
                "excluded": None if pd.isna(first["excluded"]) else first["excluded"],
            }
            file.write(json.dumps(record) + "\n")


def _turn(before: dict[Hashable, Any], trial: dict[Hashable, Any]) -> str:
    cue = f"{trial['colour']} {trial['animal']}".replace("<", "(").replace(">", ")")
    click = f"You click at <<{trial['response_x']:z.2f}, {trial['response_y']:z.2f}>>."
    line = f"You see the {cue}. {'You do not click.' if math.isnan(trial['response_x']) else click}"
    if trial["session"] > before["session"]:
        line = f"You leave, and come back for another session. {line}"
    elif trial["pause_s"]:
        line = f"You do another task for {trial['pause_s']} seconds. {line}"
    if trial["phase"] == Phase.TEST:
        return line
    outcome = "You find the treasure at" if trial["correct"] else "You miss. The treasure was at"
    return f"{line} {outcome} {trial['target_x']:z.2f}, {trial['target_y']:z.2f}."
