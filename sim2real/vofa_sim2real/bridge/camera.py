"""What the bridge needs of a depth camera. Implement :class:`DepthCamera`, and select it with ``--camera``."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from ..core.geometry import Array
from ..core.robot import Vec3


class Frame(NamedTuple):
    """Rectified Z-depth in metres, ``[row, column]``, taken at ``time`` (by ``time.monotonic``).

    NaN or zero is no reading, -inf too near and +inf too far.
    """

    time: float
    depth: Array


class Intrinsics(NamedTuple):
    """A pinhole lens, in pixels. The centre of the top left pixel is (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float


class Mount(NamedTuple):
    """The depth eye's pose in the head link, with x along the optical axis, y left and z up."""

    position: Vec3
    rpy: Vec3


class DepthCamera(Protocol):
    """Its constructor takes no arguments, and raises ``UserError`` if the camera cannot be opened."""

    @property
    def intrinsics(self) -> Intrinsics: ...

    @property
    def mount(self) -> Mount | None:
        """``None`` if it sits where the bundle's camera does."""

    def grab(self) -> Frame | None:
        """Blocks until the next frame; ``None`` if it is unusable. The array may be overwritten by the next call."""

    def close(self) -> None: ...
