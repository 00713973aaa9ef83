"""Outcomes of episodes, and their statistics."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from vofa_sim2real.core.episode import Episode

OUTCOMES = ("success", "fall_before_contact", "fall_after_contact", "other")


def wilson_interval(successes: int, count: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95% interval of a rate. Unlike the normal one, it is right near 0 and 1."""
    centre = (successes + z * z / 2) / (count + z * z)
    half = z * math.sqrt(successes * (count - successes) / count + z * z / 4) / (count + z * z)
    return (centre - half if successes else 0.0), (centre + half if successes < count else 1.0)


def describe(episode: Episode) -> dict[str, Any]:
    return {
        "mass": episode.box_mass,
        "friction": episode.box_friction,
        "size": episode.box_size.tolist(),
        "box": episode.box_position.tolist(),
        "goals": episode.goals.tolist(),
        "obstacles": episode.obstacles.tolist(),
    }


@dataclass
class EpisodeResult:
    cell: str
    index: int
    outcome: str
    """One of ``OUTCOMES``."""
    cause: str
    """What ended it: arrived, fall, box tipped, hit obstacle, box lost from view, time-out or diverged."""
    time: float
    scene: dict[str, Any] = field(default_factory=dict)
    """What was drawn: mass, friction, size, the box's start, goals and obstacles."""
    measures: dict[str, float] = field(default_factory=dict)
    """Numbers that a cell averages; docs/evaluation.md defines them."""
    paths: list[list[float]] = field(default_factory=list)
    """The robot's x and y, then the box's, twice a second."""


@dataclass
class Cell:
    name: str
    results: list[EpisodeResult]
    notes: list[str] = field(default_factory=list)
    """Ways in which the cell lies outside what the policy was trained on."""

    def rate(self, outcome: str = "success") -> float:
        return sum(result.outcome == outcome for result in self.results) / len(self.results)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(sum(result.outcome == "success" for result in self.results), len(self.results))

    @property
    def failures(self) -> dict[str, int]:
        return dict(Counter(result.cause for result in self.results if result.outcome != "success").most_common())

    @property
    def measures(self) -> dict[str, float]:
        """Each measure's mean over the episodes that have it."""
        names = dict.fromkeys(name for result in self.results for name in result.measures)
        return {n: statistics.fmean(r.measures[n] for r in self.results if n in r.measures) for n in names}

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "episodes": len(self.results),
            **{outcome: self.rate(outcome) for outcome in OUTCOMES},
            "success_interval": list(self.interval),
            "failures": self.failures,
            "measures": self.measures,
            "outside_training": self.notes,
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

    @property
    def overall(self) -> Cell:
        return Cell("overall", [result for cell in self.cells for result in cell.results])

    def to_json(self) -> dict[str, Any]:
        header = {name: value for name, value in vars(self).items() if name != "cells"}
        episodes = [{k: v for k, v in asdict(result).items() if k != "paths"} for result in self.overall.results]
        return {"cells": [cell.summary() for cell in self.cells], **header, "episodes": episodes}
