"""What the robot senses of itself, and what follows from that alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from . import t1
from .geometry import Array, Pose, rotation_from_rpy
from .robot import RobotSpec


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


def link_frames(robot: RobotSpec, joint_pos: Array) -> tuple[Array, Array]:
    """Each link's origin, shape (L, 3), and rotation, shape (L, 3, 3), in the trunk frame."""
    each = np.arange(len(robot.joints))
    axis = np.array(["xyz".index(joint.axis) for joint in robot.joints])
    first, second = (axis + 1) % 3, (axis + 2) % 3
    frames = np.tile(np.eye(4), (len(robot.links), 1, 1))
    local = frames[1:]
    local[each, first, first] = local[each, second, second] = np.cos(joint_pos)
    local[each, second, first], local[each, first, second] = np.sin(joint_pos), -np.sin(joint_pos)
    local[:, :3, 3] = [joint.origin for joint in robot.joints]
    for child, joint in enumerate(robot.joints, 1):
        frames[child] = frames[robot.link_names.index(joint.parent)] @ frames[child]
    return frames[:, :3, 3], frames[:, :3, :3]


def soles_and_centre_of_mass(
    joint_pos: Array, roll: float = 0.0, pitch: float = 0.0, robot: RobotSpec = t1.T1
) -> tuple[Array, Array]:
    """The centres of the soles, shape (2, 3), and of the robot's mass, from the trunk origin in the heading frame."""
    origins, rotations = link_frames(robot, joint_pos)
    feet = [robot.link_names.index(foot) for foot in robot.feet]
    centres = origins + np.einsum("lij,lj->li", rotations, [link.com for link in robot.links])
    centre = np.average(centres, axis=0, weights=[link.mass for link in robot.links])
    level = rotation_from_rpy((roll, pitch, 0.0))
    return (origins[feet] + rotations[feet] @ robot.sole) @ level.T, level @ centre


def tilt(state: State) -> float:
    """The angle between the trunk's z axis and the vertical."""
    return math.acos(np.clip(-state.gravity[2], -1.0, 1.0))
