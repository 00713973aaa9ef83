"""Whether the motors are cool, and still answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.geometry import Array

MAX_TEMPERATURE = 80.0
"""In degrees Celsius. Booster publishes no limit."""
LOST_TIME = 0.3
"""Seconds for which a motor must be silent to count as lost."""


class MotorReport(NamedTuple):
    """What the motors say of themselves, in SDK order: degrees Celsius, the SDK's ``lost``, N m and radians."""

    time: float
    temperature: Array
    lost: Array
    tau_est: Array
    joint_pos: Array


class MotorCheck:
    """Judges a stream of reports.

    The SDK does not say whether ``lost`` is a flag or a count of missed replies, which an old glitch would leave above
    zero. So a motor is silent while ``lost`` rises, or is set and the motor's readings do not change at all.
    """

    def __init__(self, joint_names: Sequence[str], max_temperature: float) -> None:
        self._names, self._max_temperature = joint_names, max_temperature
        self.problem: str | None = None
        """Why the robot should not go on, if there is a reason."""
        self.hottest = 0.0
        """The highest temperature so far."""
        self._last: MotorReport | None = None
        self._heard_at = np.zeros(len(joint_names))

    def add(self, report: MotorReport) -> None:
        self.hottest = max(self.hottest, float(report.temperature.max()))
        self.problem = self._judge(report)

    def _judge(self, report: MotorReport) -> str | None:
        last, self._last = self._last, report
        if last is None:
            self._heard_at[:] = report.time
        else:
            frozen = (report.joint_pos == last.joint_pos) & (report.tau_est == last.tau_est)
            self._heard_at[~((report.lost > last.lost) | ((report.lost > 0) & frozen))] = report.time
        if report.time - self._heard_at.min() > LOST_TIME:
            return f"the motor of {self._names[int(self._heard_at.argmin())]} is lost"
        hottest = int(report.temperature.argmax())
        if report.temperature[hottest] >= self._max_temperature:
            return (
                f"the motor of {self._names[hottest]} is at {report.temperature[hottest]:g} °C, "
                f"and --max-temperature is {self._max_temperature:g}"
            )
        return None
