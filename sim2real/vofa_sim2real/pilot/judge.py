"""Says whether a box is delivered, allowing for the doubt about where it is."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.judge import FALSE_REPORT
from .outline import wrap
from .planning import Task

_MARGIN, _FALSE_REPORT_MARGIN = 1.5, 3.5
"""Standard deviations by which a box must be within its tolerance, and within the distance of a false report."""
_CORRECTABLE = np.array([0.42, 0.5])
"""A push cannot be relied on to lessen an error that is under these shares of the two tolerances."""


class Verdict(NamedTuple):
    """A box is ``off`` if a push would help, and ``unsure`` if only a better idea of where things are would."""

    finding: Literal["placed", "off", "unsure", "tipped"]
    distance: float
    distance_std: float
    angle: float
    angle_std: float

    def __str__(self) -> str:
        text = f"{self.distance:.2f} ± {self.distance_std:.2f} m"
        if self.angle_std > 0.0:
            text += f" and {math.degrees(self.angle):.0f} ± {math.degrees(self.angle_std):.0f}°"
        return f"{text} from its target"


def judge(task: Task) -> Verdict:
    """Judges the estimate in ``task.box``."""
    box, tolerance = task.box, task.move.tolerance
    distance = math.dist(box.pose[:2], task.move.to.position)
    distance_std = math.sqrt(np.linalg.eigvalsh(box.covariance[:2, :2])[-1])
    angle, angle_std = 0.0, 0.0
    if task.yaw is not None:
        angle, angle_std = abs(float(wrap(box.pose.yaw - task.yaw, task.period))), math.sqrt(box.covariance[2, 2])
    errors, stds, limits = np.array([(distance, angle), (distance_std, angle_std), (tolerance.position, tolerance.yaw)])
    allowed = np.minimum(limits - _MARGIN * stds, FALSE_REPORT * limits - _FALSE_REPORT_MARGIN * stds)
    figures = distance, distance_std, angle, angle_std
    if not box.upright:
        return Verdict("tipped", *figures)
    if (errors <= allowed).all():
        return Verdict("placed", *figures)
    return Verdict("off" if (errors > np.maximum(allowed, _CORRECTABLE * limits)).any() else "unsure", *figures)
