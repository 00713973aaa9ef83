"""Outcomes of episodes, and their statistics."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.episode import Episode
from vofa_sim2real.core.errors import UserError

if TYPE_CHECKING:
    from vofa_sim2real.viewing.clip import Clip

OUTCOMES = ("success", "fall_before_contact", "fall_after_contact", "other")
FILM_STEPS = 5
"""Control steps between the moments of an episode's clip."""
_CLIPS_PER_CAUSE = 2
MAX_EPISODES = 100_000


def check_counts(episodes: int, seed: int) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"--episodes is {episodes}; give 1 to {MAX_EPISODES:,} for each cell.")
    if not 0 <= seed < 2**31:
        raise UserError(f"--seed is {seed}; give 0 to {2**31 - 1}.")


def chosen[T: Any](items: Sequence[T], names: Sequence[str] | None) -> list[T]:
    """The cells with these names, or all of them."""
    known = [item.name for item in items]
    for name in names or ():
        if name not in known:
            raise UserError(f"There is no cell '{name}'; choose from {', '.join(known)}.")
    return [item for item in items if not names or item.name in names]


def wilson_interval(successes: int, count: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95% interval of a rate. Unlike the normal one, it is right near 0 and 1."""
    centre = (successes + z * z / 2) / (count + z * z)
    half = z * math.sqrt(successes * (count - successes) / count + z * z / 4) / (count + z * z)
    return (centre - half if successes else 0.0), (centre + half if successes < count else 1.0)


def describe(episode: Episode) -> dict[str, Any]:
    """What was drawn. The first four keys are of the first box, if there is one."""
    first_box = {}
    if episode.boxes:
        box = episode.boxes[0]
        first_box = {
            "mass": box.mass,
            "friction": box.friction,
            "size": box.size.tolist(),
            "box": box.position.tolist(),
        }
    return {
        **first_box,
        "boxes": [[*box.footprint, float(box.size[2])] for box in episode.boxes],
        "goals": episode.goals.tolist(),
        "obstacles": episode.obstacles.tolist(),
    }


@dataclass
class JobResult:
    """What the pilot said at the end of a job, and what was wrong with that."""

    status: str
    reason: str
    harm: str | None
    false_report: bool


@dataclass
class EpisodeResult:
    cell: str
    index: int
    outcome: str
    """One of ``OUTCOMES``."""
    cause: str
    """What ended it, such as arrived, fall or time-out. docs/evaluation.md lists the causes."""
    time: float
    scene: dict[str, Any] = field(default_factory=dict)
    """See :func:`describe`."""
    measures: dict[str, float] = field(default_factory=dict)
    """Numbers that a cell averages; docs/evaluation.md defines them."""
    paths: list[list[float]] = field(default_factory=list)
    """The robot's x and y, then the box's, twice a second."""
    job: JobResult | None = None
    clip: Clip | None = field(default=None, compare=False, repr=False)
    """For the report to play. Only a few episodes have one."""


class ClipQuota:
    """Chooses the episodes that keep their clips: the first few to end in each way."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def admits(self, cause: str) -> bool:
        self._counts[cause] += 1
        return self._counts[cause] <= _CLIPS_PER_CAUSE


@dataclass
class Cell:
    name: str
    results: list[EpisodeResult]
    notes: list[str] = field(default_factory=list)
    """Ways in which the cell lies outside what the policy was trained on."""
    backend: str = ""
    """The simulator that ran it."""

    def rate(self, outcome: str = "success") -> float:
        return sum(result.outcome == outcome for result in self.results) / len(self.results)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(sum(result.outcome == "success" for result in self.results), len(self.results))

    @property
    def failures(self) -> dict[str, int]:
        return dict(Counter(result.cause for result in self.results if result.outcome != "success").most_common())

    def _of_measures(self, statistic: Callable[[list[float]], float]) -> dict[str, float]:
        names = dict.fromkeys(name for result in self.results for name in result.measures)
        return {n: statistic([r.measures[n] for r in self.results if n in r.measures]) for n in names}

    @property
    def measures(self) -> dict[str, float]:
        """Each measure's mean over the episodes that have it."""
        return self._of_measures(statistics.fmean)

    @property
    def medians(self) -> dict[str, float]:
        return self._of_measures(statistics.median)

    @property
    def job_counts(self) -> dict[str, int]:
        """How many episodes were jobs, and how many of those were reported done, did harm, and were false reports."""
        jobs = [result.job for result in self.results if result.job]
        counts = {
            "jobs": len(jobs),
            "reported_done": sum(job.status == "done" for job in jobs),
            "harm": sum(job.harm is not None for job in jobs),
            "false_reports": sum(job.false_report for job in jobs),
        }
        return counts if jobs else {}

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "episodes": len(self.results),
            **{outcome: self.rate(outcome) for outcome in OUTCOMES},
            "success_interval": list(self.interval),
            "failures": self.failures,
            "measures": self.measures,
            "medians": self.medians,
            **self.job_counts,
            "outside_training": self.notes,
            "backend": self.backend,
        }


@dataclass
class Evaluation:
    policy: str
    stage: str
    policy_hash: str
    suite: str
    """A suite's name or a scenario's path."""
    seed: int
    backend: str
    overrides: list[str]
    cells: list[Cell]
    task: str | None = None
    """The user's own task that the policy was trained on."""

    @property
    def overall(self) -> Cell:
        return Cell("overall", [result for cell in self.cells for result in cell.results])

    @property
    def rows(self) -> list[Cell]:
        """The cells, and then their sum if there are several."""
        return [*self.cells, self.overall] if len(self.cells) > 1 else self.cells

    def to_json(self) -> dict[str, Any]:
        header = {name: value for name, value in vars(self).items() if name != "cells"}
        rows = (asdict(replace(result, paths=[], clip=None)) for result in self.overall.results)
        episodes = [{key: value for key, value in row.items() if key not in ("paths", "clip")} for row in rows]
        return {"cells": [cell.summary() for cell in self.cells], **header, "episodes": episodes}
