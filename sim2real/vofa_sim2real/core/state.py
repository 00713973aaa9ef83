"""What the robot senses of itself, and what follows from that alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from . import t1
from .geometry import Array, Pose, rotation_from_rpy
from .robot import Vec3


@dataclass(frozen=True, eq=False)
class State:
    """One reading of the IMU and the joints, in SDK order. ``time`` is in seconds on the reader's clock."""

    time: float
    rpy: Array
    gyro: Array
    joint_pos: Array
    joint_vel: Array

    @property
    def gravity(self) -> Array:
        """The unit vector that points down, in the trunk frame."""
        return -rotation_from_rpy(self.rpy)[2]

    @property
    def inputs(self) -> tuple[Array, Array, Array, Array]:
        """The first four arguments of every model in a bundle."""
        return self.gyro, self.gravity, self.joint_pos, self.joint_vel


def dead_reckon(pose: Pose, velocity: Array, yaw: float) -> Pose:
    """The pose one control step later, from a velocity in the heading frame and the IMU's yaw."""
    x, y = Pose(pose.x, pose.y, yaw).to_parent(velocity * t1.CONTROL_DT)
    return Pose(float(x), float(y), yaw)


def soles_and_centre_of_mass(joint_pos: Array, roll: float = 0.0, pitch: float = 0.0) -> tuple[Array, Array]:
    """The centres of the soles, shape (2, 3), and of the robot's mass, from the trunk origin in the heading frame."""
    frames = {t1.TRUNK: (np.zeros(3), rotation_from_rpy((roll, pitch, 0.0)))}
    for joint, angle in zip(t1.JOINTS, joint_pos, strict=True):
        origin, rotation = frames[joint.parent]
        turn = rotation_from_rpy([angle if axis == joint.axis else 0.0 for axis in "xyz"])
        frames[joint.child] = (origin + rotation @ joint.origin, rotation @ turn)

    def locate(link: str, point: Vec3) -> Array:
        return frames[link][0] + frames[link][1] @ point

    moment = np.sum([link.mass * locate(link.name, link.com) for link in t1.LINKS], axis=0)
    return np.array([locate(foot, t1.SOLE) for foot in t1.FEET]), moment / t1.MASS


def tilt(state: State) -> float:
    """The angle between the trunk's z axis and the vertical."""
    return math.acos(np.clip(-state.gravity[2], -1.0, 1.0))
