"""The control loop's clock."""

from __future__ import annotations

import time
from collections import deque

from ..core import t1

MAX_LOST_TIME = 0.2
"""Overruns are sustained when the last 50 steps took this many seconds too long."""


class Clock:
    """Ticks every 20 ms on average: a slightly late tick is made up for, but a missed one is not."""

    def __init__(self) -> None:
        self.now = self._due = time.monotonic()
        self.period = t1.CONTROL_DT
        self._excess: deque[float] = deque(maxlen=t1.CONTROL_HZ)

    def wait(self) -> None:
        self._due += t1.CONTROL_DT
        time.sleep(max(self._due - time.monotonic(), 0.0))
        now = time.monotonic()
        if now - self._due > t1.CONTROL_DT / 2:
            self._due = now
        self.period, self.now = now - self.now, now
        self._excess.append(self.period - t1.CONTROL_DT)

    @property
    def is_overrunning(self) -> bool:
        return sum(self._excess) > MAX_LOST_TIME
