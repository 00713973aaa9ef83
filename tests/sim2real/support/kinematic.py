"""A robot that goes exactly as it is told and senses the true scene: the pilot's logic without physics or a camera."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import Bundle
from vofa_sim2real.core.camera import CameraSpec
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.job import Job
from vofa_sim2real.core.judge import outline_gap, point_gap
from vofa_sim2real.pilot import Pilot
from vofa_sim2real.pilot.background import in_loop
from vofa_sim2real.pilot.outline import perimeter, place
from vofa_sim2real.pilot.sensing import Box, Cell, Grid, Health, Mover, Scene

DT, REACH, RADIUS, HALF_ROOM = t1.CONTROL_DT, 0.49, 0.25, 9.0
_LEG = (-0.42, 0.0, 0.0, 0.84, -0.42, 0.0)
MANIFEST = SimpleNamespace(
    robot=t1.T1,
    camera=CameraSpec(),
    joint_names=t1.JOINT_NAMES,
    position_limits=[joint.limits for joint in t1.JOINTS],
    default_pose=(0.0, 0.0, 0.2, -1.35, 0.0, -0.5, 0.2, 1.35, 0.0, 0.5, 0.0, *_LEG, *_LEG),
    push_pose=(0.0, 0.15, -1.22, -1.43, 0.0, -0.5, -1.22, 1.43, 0.0, 0.5),
)


def box(number, x, y, yaw=0.0, size=(0.9, 0.7, 0.7), std=0.01):
    covariance = np.diag([std**2, std**2, 1e-4])
    return Box(number, Pose(x, y, yaw), tuple(size), covariance, covariance, (0.01,) * 3, True, 0.0)


def grid(obstacles, half=HALF_ROOM):
    """A map of a square room that has been seen whole. Obstacles are x, y, yaw, length, width."""
    cells = np.full((round(40 * half),) * 2, Cell.FREE, np.uint8)
    for obstacle in obstacles:
        index = ((place(obstacle[:3], perimeter(*obstacle[3:5], 0.03)) + half) / 0.05).astype(int)
        cells[tuple(index.clip(0, len(cells) - 1).T)] = Cell.OCCUPIED
    return Grid((-half, -half), 0.05, cells)


def scene(boxes, obstacles=(), half=HALF_ROOM):
    return Scene(0.0, Health.OK, Pose(0.0, 0.0, 0.0), np.zeros((3, 3)), grid(obstacles, half), tuple(boxes), (), 0.0)


class Robot:
    """Tests change ``boxes``, ``people``, ``health``, ``is_tracked`` and ``is_fixed``, or call :meth:`furnish`."""

    def __init__(self, moves, boxes, obstacles=(), host=in_loop, **options):
        self.pose, self.boxes, self.people = Pose(0.0, 0.0, 0.0), list(boxes), []
        self.health, self.is_tracked, self.is_fixed = Health.OK, True, False
        self.steps, self.is_standing, self.least_gap, self.first_touch = 0, True, math.inf, math.inf
        self._joints, self._velocity, self._command = np.array(MANIFEST.default_pose), np.zeros(3), np.zeros(3)
        self.furnish(obstacles)
        odometry = type("Odometry", (), {"reset": self.reset, "__call__": lambda *_: self._velocity[:2]})()
        self.pilot = Pilot(
            Bundle("bundle", MANIFEST, self, None, odometry),
            Job.model_validate({"moves": moves}),
            host=lambda name, worker: host(name, self._see if name == "sensing" else worker),
            **options,
        )

    @property
    def time(self):
        return self.steps * DT

    def furnish(self, obstacles):
        self._obstacles, self._grid = np.reshape([item[:5] for item in obstacles], (-1, 5)), grid(obstacles)

    def reset(self):
        pass

    def walk(self, gyro, gravity, joint_pos, joint_vel, velocity, upper_pose):
        self._command, self._joints[:10], self.is_standing = np.array(velocity), upper_pose, False
        return self._joints.copy()

    def hold(self, gyro, gravity, joint_pos, joint_vel):
        self._command, self.is_standing = np.zeros(3), True
        return self._joints.copy()

    def _see(self, frame):
        time = frame.reading.time
        boxes = tuple(replace(item, seen_at=time) for item in self.boxes)
        movers = tuple(Mover(position, (0.0, 0.0), 0.25, time) for position in self.people)
        return Scene(
            time, self.health, self.pose, np.zeros((3, 3)), self._grid, boxes, movers, 0.0,
            odometry=frame.reading.odometry,
        )  # fmt: skip

    def step(self, **options):
        depth = np.ones((18, 32), np.float32) if self.steps % 5 == 0 else None
        readings = (0.0, 0.3, self.pose.yaw), (0.0, 0.0, self._velocity[2]), self._joints, np.zeros(23)
        targets = self.pilot.step(*readings, depth, 0.0, self.pose if self.is_tracked else None, **options)
        self.steps += 1
        self._velocity += np.clip(self._command - self._velocity, -2.5 * DT, 2.5 * DT)
        pose = Pose(*self.pose.to_parent(self._velocity[:2] * DT), self.pose.yaw + self._velocity[2] * DT)
        for index, item in enumerate(self.boxes):
            outline, hands = np.array([*item.pose, *item.size[:2]]), pose.to_parent((REACH, 0.0))
            if self._joints[2] < 0.0 and self._velocity[0] > 0.0 and point_gap(hands, outline) < 0.0:
                self.first_touch = min(self.first_touch, self.time)
                if self.is_fixed:
                    pose = self.pose
                else:
                    self.boxes[index] = self._pushed(item, self.pose.to_parent((REACH, 0.0)), hands)
            if self.steps % 5 == 0:
                gaps = [outline_gap(outline, self._obstacles), point_gap(np.array(pose), self._obstacles) - RADIUS]
                self.least_gap = np.min(gaps, initial=self.least_gap)
        self.pose = pose
        return targets

    @staticmethod
    def _pushed(item, before, after):
        """The box trails from the hands, about an axle ahead of its centre."""
        inward = -item.pose.to_local(before) / item.size[:2]
        face = round(math.atan2(inward[1], inward[0]) / (math.pi / 2))
        frame, length = Pose(*item.pose[:2], item.pose.yaw + face * math.pi / 2), item.size[face % 2]
        ahead, left = frame.to_local(after) - frame.to_local(before)
        turn = -left / (0.75 * length)
        return replace(item, pose=Pose(*frame.to_parent((max(ahead, 0.0), left / 3)), item.pose.yaw + turn))

    def run(self, until=None, seconds=120.0):
        """Steps until the pilot's report, or until ``until()`` holds."""
        end = self.time + seconds
        while self.pilot.status not in ("done", "failed") and self.time < end and not (until and until()):
            self.step()
        return self.pilot
