"""Tallies recorded pushes by goal direction and by box mass, as the paper's experiments do (VOFA Sec. IV-D)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from . import recording

_DIRECTIONS = ("front", "lateral", "rear")


@dataclass(frozen=True)
class Trial:
    """``direction`` is that of the first goal from the robot at the start. ``mass`` is in kilograms, if known."""

    direction: str
    mass: float | None
    success: bool
    simulated: bool


def read_trial(path: Path) -> Trial | None:
    """``None`` if no push was started. One that was started counts, and fails unless the recording shows arrival."""
    last, goal = {}, None
    for topic, message in recording.read(path, (recording.STEP, recording.END, recording.TRUTH)):
        last[topic] = message
        if goal is None and topic == recording.STEP and message["phase"] == "run":
            goal = message.get("goal")
    if goal is None:
        return None
    bearing = abs(math.degrees(math.atan2(goal[1], goal[0])))
    truth = last.get(recording.TRUTH)
    arrived = truth["result"] == "success" if truth else last.get(recording.END, {}).get("arrived", False)
    return Trial(_DIRECTIONS[min(int(bearing // 60), 2)], last[recording.RUN]["mass"], arrived, truth is not None)


def _row(label: str, trials: Sequence[Trial]) -> str:
    successes = sum(trial.success for trial in trials)
    return f"{label:<14}{len(trials):>7}{successes:>11}{successes / len(trials):>7.0%}"


def tally(paths: Iterable[Path]) -> str:
    """A table over recordings, and over all the recordings in folders."""
    files = {file.resolve() for path in paths for file in (path.rglob("*.mcap") if path.is_dir() else [path])}
    trials = [trial for file in sorted(files) if (trial := read_trial(file))]
    if not trials:
        raise UserError("No recording there holds a push. Give the .mcap files of `vofa-robot run`, or their folder.")
    lines = [f"{'':<14}{'trials':>7}{'successes':>11}{'rate':>7}", _row("all", trials)]
    for direction in _DIRECTIONS:
        if group := [trial for trial in trials if trial.direction == direction]:
            lines.append(_row(direction, group))
    for mass in sorted({trial.mass for trial in trials}, key=lambda mass: mass or math.inf):
        lines.append(
            _row(f"{mass:g} kg" if mass else "mass unknown", [trial for trial in trials if trial.mass == mass])
        )
    if simulated := sum(trial.simulated for trial in trials):
        lines.append(f"Simulated: {simulated} of {len(trials)}, judged by the true position of the box.")
    if len(files) > len(trials):
        lines.append(f"Left out, as no push was started: {len(files) - len(trials)}.")
    return "\n".join(lines)
