"""All that the pilot knows at one control step, as its skills and its guard read it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..core.geometry import Array, Pose, rotation_from_rpy
from ..core.job import NEAR_RADIUS
from ..core.manifest import Manifest
from ..core.state import State, link_frames
from ..core.t1 import CONTROL_DT
from .outline import gaps, place
from .planning import Figure
from .sensing import Box, Cell, Frame, Health, Mover, Scene, Sensing
from .upper_body import UpperBody

FIGURE = Figure(radius=0.28, reach=0.48)
HAND_RADIUS, KNEE_REACH = 0.03, 0.26
"""The second is how far ahead of the trunk the knees and toes come while walking."""
_VELOCITY_GAIN, _PITCH_GAIN = 0.15, 0.08
"""The share of each new reading that a filter takes."""
_SLOWEST_PERSON, _WIDEST_PERSON = 0.4, 0.3
"""A lower speed, in m/s, or a larger radius, in metres, is taken for noise."""
_PERSON_MEMORY = 20.0
"""Seconds out of sight after which a person counts as furniture."""
_LOWEST_GAZE = 1.1
"""Radians below the horizon."""


class Situation:
    """Positions are in the job's frame, and ``time`` counts seconds from the first step."""

    def __init__(self, manifest: Manifest) -> None:
        self.figure, self.upper_body = FIGURE, UpperBody(manifest)
        self.sensing = Sensing(manifest.robot, manifest.camera)
        self.time = -CONTROL_DT
        self.velocity: Array = np.zeros(3)
        """Ahead, left and yaw rate, smoothed over a step of the gait."""
        self.frame: Frame | None = None
        """The newest depth frame of a camera that works."""
        self.obstacles: Array = np.empty((0, 2))
        """The centres of the map's occupied cells, shape (N, 2)."""
        self.people: tuple[Mover, ...] = ()
        """What moves, and what has moved and is still in the map where it was last seen."""
        self.frame_at = self.seen_at = 0.0
        """When that came, and when a scene from a sound frame last did."""
        self.tracked_at: float | None = None
        """When the robot was last told its pose."""
        self._robot = manifest.robot
        self._state: State
        self._trunk_pitch = 0.0
        self._hands: Array | None = None

    def advance(
        self, state: State, velocity: Array, depth: Array | None, depth_age: float, pose: Array | None
    ) -> Frame | None:
        """Takes one step's readings, and returns the frame for the mapper if there is one."""
        frame = self.sensing.step(state, velocity, depth, depth_age, pose)
        self.time, self._state, self._hands = state.time, state, None
        self.velocity += _VELOCITY_GAIN * (np.append(velocity, state.gyro[2]) - self.velocity)
        self._trunk_pitch += _PITCH_GAIN * (state.rpy[1] - self._trunk_pitch)
        if pose is not None:
            self.tracked_at = self.time
        if frame is not None and self.scene.health is Health.OK:
            self.frame, self.frame_at = frame, self.time
        return frame

    def accept(self, scene: Scene) -> None:
        """Takes the mapper's result."""
        self.sensing.accept(scene)
        if scene.health is Health.OK:
            self.seen_at = self.time
        self.obstacles = scene.grid.centres()
        remembered = [
            replace(person, velocity=(0.0, 0.0))
            for person in self.people
            if scene.time - person.seen_at < _PERSON_MEMORY
            and all(math.dist(person.position, mover.position) > 2 * person.radius for mover in scene.movers)
            and (np.linalg.norm(self.obstacles - person.position, axis=1) < person.radius).any()
        ]
        seen = [
            replace(
                mover,
                velocity=mover.velocity if math.hypot(*mover.velocity) > _SLOWEST_PERSON else (0.0, 0.0),
                radius=min(mover.radius, _WIDEST_PERSON),
            )
            for mover in scene.movers
        ]
        self.people = (*seen, *remembered)

    @property
    def scene(self) -> Scene:
        return self.sensing.scene

    @property
    def pose(self) -> Pose:
        """The trunk's heading frame."""
        return self.sensing.pose

    def box(self, box_id: int) -> Box | None:
        """A box where it is now, or ``None`` if it has been lost."""
        return self.sensing.box(box_id)

    @property
    def hands(self) -> Array:
        """The centres of the hands' tips, with their heights above the floor, shape (2, 3)."""
        if self._hands is None:
            robot, (origins, rotations) = self._robot, link_frames(self._robot, self._state.joint_pos)
            links = [robot.link_names.index(name) for name in (*robot.hands, *robot.feet)]
            tips = origins[links] + np.einsum(
                "lij,lj->li", rotations[links], [*robot.hand_tips, robot.sole, robot.sole]
            )
            tilt = self._state.rpy[:2] + self.scene.calibration.imu_rpy[:2]
            hands, soles = np.split(tips @ rotation_from_rpy((*tilt, 0.0)).T, 2)
            self._hands = np.column_stack([place(self.pose, hands[:, :2]), hands[:, 2] - soles[:, 2].min()])
        return self._hands

    def hand_gap(self, box: Box) -> float:
        """From the nearer hand to a box, seen from above; or from the knees, if the hands are low and behind them."""
        hands = float(gaps(self.hands[:, :2], box.pose, *box.size[:2]).min()) - HAND_RADIUS
        return min(hands, self.trunk_gap(box) - KNEE_REACH)

    def trunk_gap(self, box: Box) -> float:
        """From the trunk's origin to a box, seen from above."""
        return float(gaps(np.array([self.pose[:2]]), box.pose, *box.size[:2])[0])

    def is_bare_floor(self, point: tuple[float, float]) -> bool:
        """Whether the map shows that no box stands with its centre near a point."""
        around = point + np.mgrid[-3:4, -3:4].reshape(2, -1).T * NEAR_RADIUS / 3
        return bool(np.isin(self.scene.grid.at(around), (Cell.FREE, Cell.NO_RETURN)).mean() > 0.9)

    def bearing(self, point: Array | tuple[float, ...]) -> float:
        """The angle from straight ahead to a point."""
        ahead, left = self.pose.to_local(point)
        return math.atan2(left, ahead)

    def gaze(self, bearing: float, dip: float) -> tuple[float, float]:
        """The head's yaw and pitch that look this many radians to the left, and below the horizon."""
        return bearing, min(dip, _LOWEST_GAZE) - self._trunk_pitch * math.cos(min(abs(bearing), 1.0))
