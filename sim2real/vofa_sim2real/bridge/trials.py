"""Tallies recorded pushes by goal direction and by box mass, as the paper's experiments do (VOFA Sec. IV-D)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.geometry import Pose
from . import recording

_DIRECTIONS = ("front", "lateral", "rear")
_SECTOR_DEGREES = 60


@dataclass(frozen=True)
class Trial:
    """``direction`` is that of the first goal from the robot at the start. ``mass`` is in kilograms, if known."""

    direction: str
    mass: float | None
    success: bool
    simulated: bool
    unconfirmed: bool
    """Whether the run ended with the box perhaps in its place, but nothing confirmed that."""


def _first_goal(run: recording.Run, step: Mapping[str, Any]) -> Sequence[float] | None:
    """From the robot, if the push started in this step."""
    if step["phase"] != "run":
        return None
    if run.job is not None and step["call"] == "pilot":
        return Pose(*step.get("pose", (0.0, 0.0, 0.0))).to_local(run.job.moves[0].to.position).tolist()
    return step.get("goal")


def read_trial(path: Path) -> Trial | None:
    """``None`` if no push was started. One that was started counts, and fails unless its arrival was confirmed."""
    with recording.opened(path, (recording.STEP, recording.END, recording.TRUTH)) as (run, messages):
        last, goal = {}, None
        for topic, message in messages:
            last[topic] = message
            if goal is None and topic == recording.STEP:
                goal = _first_goal(run, message)
        if goal is None:
            return None
        bearing = abs(math.degrees(math.atan2(goal[1], goal[0])))
        truth, arrived = last.get(recording.TRUTH), last.get(recording.END, {}).get("arrived", False)
        unconfirmed = last[recording.STEP].get("cause") == "unconfirmed"
        if truth:
            arrived = truth["result"] == "success" and (arrived or run.format == 1)
        elif arrived and run.goals and run.goals["arrival"] == "estimate":
            # Format 1 could take the student's word, with the drift of its odometry unchecked.
            arrived, unconfirmed = False, True
        direction = _DIRECTIONS[min(int(bearing // _SECTOR_DEGREES), len(_DIRECTIONS) - 1)]
        return Trial(direction, run.mass, arrived, truth is not None, unconfirmed)


def _row(label: str, trials: Sequence[Trial]) -> str:
    successes = sum(trial.success for trial in trials)
    return f"{label:<14}{len(trials):>7}{successes:>11}{successes / len(trials):>7.0%}"


def tally(paths: Iterable[Path]) -> str:
    """A table over recordings, and over all the recordings in folders. It names the files that cannot be read."""
    files: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist. Give the .mcap files of `vofa-robot run`, or their folder.")
        files.update(file.resolve() for file in (path.rglob("*.mcap") if path.is_dir() else [path]))
    trials, skipped = [], []
    for file in sorted(files):
        try:
            if trial := read_trial(file):
                trials.append(trial)
        except UserError as error:
            skipped.append(f"Skipped: {error}")
    if not trials:
        advice = "No recording there holds a push. Give the .mcap files of `vofa-robot run`, or their folder."
        raise UserError("\n".join([advice, *skipped]))
    lines = [f"{'':<14}{'trials':>7}{'successes':>11}{'rate':>7}", _row("all", trials)]
    for direction in _DIRECTIONS:
        if group := [trial for trial in trials if trial.direction == direction]:
            lines.append(_row(direction, group))
    for mass in sorted({trial.mass for trial in trials}, key=lambda mass: mass or math.inf):
        lines.append(
            _row(f"{mass:g} kg" if mass else "mass unknown", [trial for trial in trials if trial.mass == mass])
        )
    if unconfirmed := sum(trial.unconfirmed for trial in trials):
        lines.append(f"Counted as failures, as arrival was not confirmed: {unconfirmed}.")
    if simulated := sum(trial.simulated for trial in trials):
        lines.append(f"Simulated: {simulated} of {len(trials)}, checked against the true position of the box.")
    if unstarted := len(files) - len(trials) - len(skipped):
        lines.append(f"Left out, as no push was started: {unstarted}.")
    return "\n".join(lines + skipped)
