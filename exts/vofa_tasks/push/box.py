"""The box and the room as the terms read them, each quantity worked out once per step."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_sim2real.core import t1
from vofa_tasks.common.robot import constant, rotation, turn
from vofa_tasks.learning.command import relative_angle

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv

_KNEE_RADIUS = 0.055
_TOES = ((0.112, 0.045), (0.112, -0.045), (-0.112, 0.0))


def rectangle_gap(points: Tensor, axis: Tensor, half: Tensor) -> Tensor:
    """Signed distance of ``points`` from a centred rectangle whose x axis is the unit vector ``axis``."""
    along, across = (points * axis).sum(-1), points[..., 1] * axis[..., 0] - points[..., 0] * axis[..., 1]
    outside = torch.stack([along, across], -1).abs() - half
    return outside.clamp(min=0.0).norm(dim=-1) + outside.amax(-1).clamp(max=0.0)


class BoxState:
    """Frames are named as in ``RobotState``; distances are horizontal, from the box's centre."""

    def __init__(self, env: PushEnv) -> None:
        self._env, self._robot = env, env.robot
        self.pose_w: Tensor = env.scene["box"].data.root_link_pose_w.torch
        self.vel_w: Tensor = env.scene["box"].data.root_com_vel_w.torch
        self.size = env.episodes["box_size"]

    @cached_property
    def rot_w(self) -> Tensor:
        return rotation(self.pose_w[:, 3:])

    @cached_property
    def axis_w(self) -> Tensor:
        """The direction of the box's length, (n, 2)."""
        return torch.nn.functional.normalize(self.rot_w[:, :2, 0], dim=1)

    @cached_property
    def pos_h(self) -> Tensor:
        return self._robot.to_heading(self.pose_w[:, :2] - self._robot.pos_w[:, :2])

    @cached_property
    def to_goal_w(self) -> Tensor:
        return self._env.goal.pos_w - self.pose_w[:, :2]

    @cached_property
    def goal_distance(self) -> Tensor:
        return self.to_goal_w.norm(dim=1)

    @cached_property
    def detour(self) -> Tensor:
        """The angle from the robot-to-box direction to the box-to-goal one: zero when the robot is behind the box."""
        cos, sin = relative_angle(self.pose_w[:, :2] - self._robot.pos_w[:, :2], self.to_goal_w).unbind(1)
        return torch.atan2(sin, cos)

    def forget_goal(self) -> None:
        for name in ("to_goal_w", "goal_distance", "detour"):
            vars(self).pop(name, None)

    def gap(self, points_w: Tensor) -> Tensor:
        """Distance from the box's footprint to each of ``points_w``, (n, k, 2 or 3), negative inside it."""
        offsets = points_w[..., :2] - self.pose_w[:, None, :2]
        return rectangle_gap(offsets, self.axis_w.unsqueeze(1), self.size[:, None, :2] / 2)

    @cached_property
    def hand_gap(self) -> Tensor:
        return self.gap(self._robot.hand_pos_w)

    @cached_property
    def leg_gap(self) -> Tensor:
        """Distance to the nearest toe, heel or knee."""
        robot = self._robot
        toes = turn(robot.foot_rot_w[:, :, None, :2, :2], constant(_TOES, self.size.device))
        toes = (robot.sole_pos_w[:, :, None, :2] + toes).flatten(1, 2)
        return torch.minimum(self.gap(toes).amin(1), self.gap(robot.knee_pos_w).amin(1) - _KNEE_RADIUS)

    @cached_property
    def force_h(self) -> Tensor:
        """The force that the robot puts on the box, (n, 3)."""
        return self._robot.to_heading(self._env.scene["box_contacts"].data.force_matrix_w.torch[:, 0].sum(1))

    @cached_property
    def touches(self) -> tuple[Tensor, Tensor]:
        """Whether a hand or forearm touches the box, and whether any other part of the robot does."""
        sensor = self._env.scene["box_contacts"]
        touching = sensor.data.force_matrix_w.torch[:, 0].square().sum(-1) > 0.0
        hands = constant(tuple(name in t1.HANDS for name in sensor.filter_object_names), self.size.device) > 0.0
        return (touching & hands).any(1), (touching & ~hands).any(1)

    @cached_property
    def obstacle_gap(self) -> Tensor:
        """Room to spare between the nearest obstacle and the robot or the box, each taken as a disc; at most 1 m."""
        env = self._env
        if "obstacles" not in env.episodes.uses:
            return torch.ones_like(self.goal_distance)
        obstacles = env.episodes["obstacles"].unsqueeze(1)
        points = torch.stack([self._robot.pos_w[:, :2], self.pose_w[:, :2]], 1) - env.scene.env_origins[:, None, :2]
        axis = torch.stack([obstacles[..., 2].cos(), obstacles[..., 2].sin()], -1)
        gaps = rectangle_gap(points.unsqueeze(2) - obstacles[..., :2], axis, obstacles[..., 3:5] / 2).amin(2)
        return torch.minimum(gaps[:, 0] - 0.25, gaps[:, 1] - self.size[:, :2].norm(dim=1) / 2).clamp(max=1.0)
