"""A bundle's models, with NumPy in and out. Call one every 20 ms; docs/bundles.md gives the frames and units.

A call with bad input raises ``ValueError`` and leaves the model's state as it was.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .geometry import Array
from .robot import RobotSpec
from .runtimes import Runtime

LARGEST_INPUT = 1e6
"""Far above any reading or goal in SI units, and too small to overflow float32 inside a model."""


def input_sizes(num_joints: int, num_upper: int) -> dict[str, int]:
    """The length of each vector that a model takes, by the argument's name."""
    body = {"gyro": 3, "gravity": 3, "joint_pos": num_joints, "joint_vel": num_joints}
    return {**body, "goal": 2, "velocity": 3, "upper_pose": num_upper}


def _depth_frame(depth: ArrayLike) -> Array:
    frame = np.asarray(depth)
    if frame.dtype.kind != "f":
        raise ValueError(f"depth must be float32 metres, not {frame.dtype}")
    if frame.ndim != 2 or frame.size == 0:
        raise ValueError(f"depth must have shape (rows, columns), not {frame.shape}")
    return np.ascontiguousarray(frame, dtype=np.float32)


class Model:
    """What all three share. ``runtime`` holds the state."""

    def __init__(self, runtime: Runtime, robot: RobotSpec) -> None:
        self.runtime = runtime
        self._sizes = input_sizes(len(robot.joints), robot.num_upper)

    def reset(self) -> None:
        """Forgets everything, for a robot that starts out standing."""
        self.runtime.reset()

    def _checked(self, *body: ArrayLike, **commands: ArrayLike) -> dict[str, Array]:
        """Float32 copies of the four readings and of the commands, by name."""
        given = {**dict(zip(self._sizes, body, strict=False)), **commands}
        vectors = {name: np.array(value, dtype=np.float32) for name, value in given.items()}
        for name, vector in vectors.items():
            if vector.shape != (self._sizes[name],):
                raise ValueError(f"{name} must have shape ({self._sizes[name]},), not {vector.shape}")
        if not np.abs(np.concatenate(list(vectors.values()))).max() <= LARGEST_INPUT:
            name = next(name for name, vector in vectors.items() if not np.abs(vector).max() <= LARGEST_INPUT)
            raise ValueError(f"{name} must be finite and in SI units, not {vectors[name].tolist()}")
        return vectors


class Odometry(Model):
    def forward(self, gyro: ArrayLike, gravity: ArrayLike, joint_pos: ArrayLike, joint_vel: ArrayLike) -> Array:
        """The trunk's planar velocity in the heading frame."""
        return self.runtime.run("forward", self._checked(gyro, gravity, joint_pos, joint_vel))

    __call__ = forward


class _Balancing(Model):
    def hold(self, gyro: ArrayLike, gravity: ArrayLike, joint_pos: ArrayLike, joint_vel: ArrayLike) -> Array:
        """Joint targets that slow down and stand. A student that has a box within reach backs off first."""
        return self.runtime.run("hold", self._checked(gyro, gravity, joint_pos, joint_vel))


class Controller(_Balancing):
    def forward(
        self,
        gyro: ArrayLike,
        gravity: ArrayLike,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        velocity: ArrayLike,
        upper_pose: ArrayLike,
    ) -> Array:
        """Joint targets that walk at ``velocity`` (vx, vy, yaw rate), with head and arms at ``upper_pose``."""
        inputs = self._checked(gyro, gravity, joint_pos, joint_vel, velocity=velocity, upper_pose=upper_pose)
        return self.runtime.run("forward", inputs)

    __call__ = forward


class Policy(_Balancing):
    """The student on its controller. ``forward``, ``walk`` and ``hold`` may follow one another in any order."""

    def forward(
        self,
        gyro: ArrayLike,
        gravity: ArrayLike,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        goal: ArrayLike,
        depth: ArrayLike | None = None,
    ) -> Array:
        """Joint targets that push the box to ``goal``. ``depth`` is a new frame in metres, if there is one."""
        inputs = self._checked(gyro, gravity, joint_pos, joint_vel, goal=goal)
        return self.runtime.run("forward", {**inputs, "depth": None if depth is None else _depth_frame(depth)})

    __call__ = forward

    def walk(
        self,
        gyro: ArrayLike,
        gravity: ArrayLike,
        joint_pos: ArrayLike,
        joint_vel: ArrayLike,
        velocity: ArrayLike,
        upper_pose: ArrayLike,
    ) -> Array:
        """:meth:`Controller.forward` on the student's own controller, so that a switch keeps the gait.

        The student forgets its frames and its box, and the next :meth:`hold` does not back off.
        """
        inputs = self._checked(gyro, gravity, joint_pos, joint_vel, velocity=velocity, upper_pose=upper_pose)
        return self.runtime.run("walk", inputs)

    def box(self) -> Array:
        """The student's latest estimate of the box's centre, in the heading frame."""
        return self.runtime.run("box", {})
