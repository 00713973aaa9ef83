"""What sensing reports. All of it is immutable, in SI units and in the job's frame."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.geometry import Array, Pose
from ...core.robot import Vec3

ORIGIN = Pose(0.0, 0.0, 0.0)


class Health(Enum):
    """The verdict on a depth frame. Each value completes the sentence "The robot stopped because ..."."""

    OK = "the camera works"
    COVERED = "the camera is covered"
    EMPTY = "the depth image is mostly empty"
    MILLIMETRES = "the depth image is in millimetres, not metres"
    WRONG_UNIT = "the depth image is in the wrong unit: it must be in metres"
    LATE = "the depth image is too old"


class Cell(IntEnum):
    """What is known of a patch of floor."""

    UNSEEN = 0
    FREE = 1
    """Seen to hold nothing 10 cm high or more, tracked boxes aside."""
    NO_RETURN = 2
    """Looked at, and nothing came back: a glossy floor, or something that the camera cannot see."""
    OCCUPIED = 3


@dataclass(frozen=True, eq=False)
class Grid:
    """The map. It leaves out the tracked boxes, and grows with what is seen; all beyond it is unseen."""

    origin: tuple[float, float]
    """The outer corner of ``cells[0, 0]``: a whole number of cells from the frame's origin."""
    resolution: float
    cells: NDArray[np.uint8]
    """A :class:`Cell` for each ``[x index, y index]``."""

    def at(self, points: ArrayLike) -> NDArray[np.uint8]:
        """The :class:`Cell` under each point of shape (..., 2)."""
        index = np.floor((np.asarray(points) - self.origin) / self.resolution).astype(int)
        inside = ((index >= 0) & (index < self.cells.shape)).all(axis=-1)
        index = np.where(inside[..., None], index, 0)
        return np.where(inside, self.cells[index[..., 0], index[..., 1]], Cell.UNSEEN).astype(np.uint8)

    def centres(self, kind: Cell = Cell.OCCUPIED) -> Array:
        """The centres of all cells of one kind, shape (N, 2)."""
        return (np.argwhere(self.cells == kind) + 0.5) * self.resolution + self.origin


@dataclass(frozen=True, eq=False)
class Box:
    """A cuboid on the floor, 0.25 to 1 m high. Out of view it is remembered, until its place is seen to be empty."""

    id: int
    pose: Pose
    """Its centre, and the yaw of ``size[0]``. The yaw never jumps by a quarter or half turn."""
    size: tuple[float, float, float]
    """Along its yaw, across it, and up. Either of the first two may be the longer."""
    covariance: Array
    """Of ``pose``, shape (3, 3), with the doubt about where the robot is: what a judge needs."""
    relative_covariance: Array
    """Of ``pose`` as seen from the robot, along the job's axes: what a pusher needs."""
    size_std: tuple[float, float, float]
    upright: bool
    """Whether its top was level, and as high as at first, when last seen."""
    seen_at: float
    """The time of the last frame that measured it."""
    push_yaw: float | None = None
    """The direction in which the robot's hands are pushing it, if they are on it."""


@dataclass(frozen=True)
class Mover:
    """Something, such as a person, that has been seen to move. It is in the grid too."""

    position: tuple[float, float]
    velocity: tuple[float, float]
    radius: float
    seen_at: float


class Calibration(NamedTuple):
    """What must be added to the nominal figures to get the true ones."""

    imu_rpy: Vec3 = (0.0, 0.0, 0.0)
    mount_rpy: Vec3 = (0.0, 0.0, 0.0)
    mount_position: Vec3 = (0.0, 0.0, 0.0)
    neck_yaw: float = 0.0
    height: float = 0.0
    """Of the trunk above the soles."""


NOMINAL = Calibration()


@dataclass(frozen=True, eq=False)
class Scene:
    """All that is known at ``time``, when a frame was taken. A frame that is not ``OK`` adds nothing."""

    time: float
    health: Health
    pose: Pose
    """The trunk's heading frame."""
    covariance: Array
    """Of ``pose``, shape (3, 3)."""
    grid: Grid
    boxes: tuple[Box, ...]
    movers: tuple[Mover, ...]
    camera_yaw_std: float
    """The doubt about the camera's yaw on the head, which turns the whole map. Nodding and turning the head cuts it."""
    calibration: Calibration = NOMINAL
    odometry: Pose = ORIGIN
    """Where dead reckoning alone put the robot."""
    walked: float = 0.0
    """Seconds spent walking so far."""

    def box(self, box_id: int) -> Box | None:
        return next((box for box in self.boxes if box.id == box_id), None)
