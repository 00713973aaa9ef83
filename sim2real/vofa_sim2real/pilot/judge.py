"""Says whether a box is delivered, allowing for the doubt about where it is."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.geometry import Array
from ..core.judge import FALSE_REPORT
from .outline import direction, wrap
from .planning import Task

_MARGIN, _FALSE_REPORT_MARGIN = 1.5, 3.5
"""Standard deviations by which a box must be within its tolerance, and within the distance of a false report."""
_CORRECTABLE, _CORRECTABLE_YAW = 0.42, 0.5
"""A push cannot be relied on to lessen an error that is under these shares of the two tolerances."""
_LEAST_ERROR = 0.15
"""The share of the tolerance by which even a good push misses."""
_DIRECTIONS = direction(np.linspace(0.0, math.tau, 32, endpoint=False))

Finding = Literal["placed", "off", "unsure", "tipped"]
_WORST_FIRST: tuple[Finding, ...] = ("off", "unsure", "placed")


class Verdict(NamedTuple):
    """A box is ``off`` if a push would help, and ``unsure`` if only a better idea of where things are would."""

    finding: Finding
    distance: float
    distance_std: float
    angle: float
    angle_std: float

    def __str__(self) -> str:
        text = f"{self.distance:.2f} ± {self.distance_std:.2f} m"
        if self.angle_std > 0.0:
            text += f" and {math.degrees(self.angle):.0f} ± {math.degrees(self.angle_std):.0f}°"
        return f"{text} from its target"


def _is_sure(error: Array, covariance: Array, tolerance: float) -> bool:
    """Whether an error, in one dimension or two, is within bounds on every side of its ellipse of doubt."""
    variances, axes = np.linalg.eigh(covariance)
    ellipse = (_DIRECTIONS[:, : len(error)] * np.sqrt(variances.clip(min=0.0))) @ axes.T
    return all(
        np.linalg.norm(error + margin * ellipse, axis=1).max() <= bound
        for margin, bound in ((_MARGIN, tolerance), (_FALSE_REPORT_MARGIN, FALSE_REPORT * tolerance))
    )


def _judge_error(error: Array, covariance: Array, tolerance: float, correctable: float) -> Finding:
    if _is_sure(error, covariance, tolerance):
        return "placed"
    # While even a perfect push could not be confirmed, only an error beyond the tolerance is worth one.
    could_be_sure = _is_sure(0.0 * error, covariance, (1.0 - _LEAST_ERROR) * tolerance)
    return "off" if np.linalg.norm(error) > tolerance * (correctable if could_be_sure else 1.0) else "unsure"


def judge(task: Task) -> Verdict:
    """Judges the estimate in ``task.box``."""
    box, tolerance = task.box, task.move.tolerance
    offset, covariance = np.subtract(box.pose[:2], task.move.to.position), box.covariance
    findings = {_judge_error(offset, covariance[:2, :2], tolerance.position, _CORRECTABLE)}
    angle, angle_std = 0.0, 0.0
    if task.yaw is not None:
        angle, angle_std = abs(float(wrap(box.pose.yaw - task.yaw, task.period))), math.sqrt(covariance[2, 2])
        findings.add(_judge_error(np.array([angle]), covariance[2:, 2:], tolerance.yaw, _CORRECTABLE_YAW))
    worst = next(finding for finding in _WORST_FIRST if finding in findings) if box.upright else "tipped"
    distance_std = math.sqrt(np.linalg.eigvalsh(covariance[:2, :2])[-1])
    return Verdict(worst, math.hypot(*offset), distance_std, angle, angle_std)
