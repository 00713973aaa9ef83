"""Several policies' results on the same episodes, each set against the first."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

from vofa_tasks.evaluation.results import Cell, Evaluation


def paired_interval(gained: int, lost: int, count: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95% interval of the difference of two rates on the same ``count`` episodes (Bonett and Price, 2012)."""
    up, down = (gained + 1) / (count + 2), (lost + 1) / (count + 2)
    half = z * math.sqrt((up + down - (up - down) ** 2) / (count + 2))
    return max(up - down - half, -1.0), min(up - down + half, 1.0)


@dataclass(frozen=True)
class Difference:
    """A policy's success less the first policy's, as fractions."""

    policy: str
    difference: float
    interval: tuple[float, float]
    gained: int
    lost: int
    """The episodes in which only this policy succeeded, and in which only the first did."""

    @classmethod
    def between(cls, policy: str, cell: Cell, first: Cell) -> Difference:
        pairs = zip(cell.results, first.results, strict=True)
        changes = [(ours.outcome == "success") - (theirs.outcome == "success") for ours, theirs in pairs]
        gained, lost, count = changes.count(1), changes.count(-1), len(changes)
        return cls(policy, (gained - lost) / count, paired_interval(gained, lost, count), gained, lost)

    @property
    def finding(self) -> str:
        low, high = self.interval
        return "better" if low > 0.0 else "worse" if high < 0.0 else "no clear difference"

    @property
    def points(self) -> str:
        low, high = self.interval
        return f"{100 * self.difference:+.1f} points (95%: {100 * low:+.1f} to {100 * high:+.1f})"


@dataclass
class Comparison:
    evaluations: list[Evaluation]
    steps: list[int] | None = None
    """For the checkpoints of one run, the training steps behind each."""

    @property
    def names(self) -> list[str]:
        """What each policy is called in tables."""
        if self.steps is None:
            return [evaluation.policy for evaluation in self.evaluations]
        return [f"{steps:,} steps" for steps in self.steps]

    @property
    def rows(self) -> list[tuple[list[Cell], list[Difference]]]:
        """For each cell, and last for all together: every policy's results, and how the later ones differ."""
        rows = []
        for cells in zip(*(evaluation.rows for evaluation in self.evaluations), strict=True):
            later = zip(self.names[1:], cells[1:], strict=True)
            rows.append((list(cells), [Difference.between(name, cell, cells[0]) for name, cell in later]))
        return rows

    def to_json(self) -> dict[str, Any]:
        return {
            "cells": [
                {
                    "name": cells[0].name,
                    "episodes": len(cells[0].results),
                    "success": [cell.rate() for cell in cells],
                    "differences": [asdict(difference) for difference in differences],
                }
                for cells, differences in self.rows
            ],
            "steps": self.steps,
            "evaluations": [evaluation.to_json() for evaluation in self.evaluations],
        }
