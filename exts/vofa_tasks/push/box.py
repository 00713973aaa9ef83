"""The box and the room as the terms read them, each quantity worked out once per step."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_sim2real.core import judge
from vofa_tasks.common.robot import constant, rotate, rotation
from vofa_tasks.learning.command import relative_angle

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_KNEE_RADIUS = 0.055
_TOES = ((0.112, 0.045), (0.112, -0.045), (-0.112, 0.0))
_BODY_RADII = (0.18, 0.12, 0.12, 0.04, 0.04)
"""Of the discs that cover the trunk with its shoulders, each foot and each hand, in metres."""
_OPEN_FLOOR = 1.0


class BoxState:
    """Frames are named as in ``RobotState``; distances are horizontal, from the box's centre."""

    def __init__(self, env: ManagerBasedRLEnv) -> None:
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
    def outline_w(self) -> Tensor:
        """x, y, yaw, length and width, (n, 5)."""
        return judge.outline(self.pose_w, torch.atan2(self.rot_w[:, 1, 0], self.rot_w[:, 0, 0]), self.size)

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
        return judge.point_gap(points_w, self.outline_w.unsqueeze(1))

    @cached_property
    def hand_gap(self) -> Tensor:
        return self.gap(self._robot.hand_pos_w)

    @cached_property
    def leg_gap(self) -> Tensor:
        """Distance to the nearest toe, heel or knee."""
        robot = self._robot
        toes = rotate(robot.foot_rot_w[:, :, None, :2, :2], constant(_TOES, self.size.device))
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
        # Newton orders the columns by its model. PhysX has no such list, and keeps the order of the filters.
        paths = getattr(sensor, "filter_object_names", None) or sensor.cfg.filter_prim_paths_expr
        hands = constant(tuple(path.endswith(self._env.robot_spec.hands) for path in paths), self.size.device) > 0.0
        return (touching & hands).any(1), (touching & ~hands).any(1)

    @cached_property
    def obstacle_gap(self) -> Tensor:
        """Room to spare between the nearest obstacle and the robot or the box, by geometry; at most 1 m."""
        env, robot = self._env, self._robot
        if "obstacles" not in env.episodes.uses:
            return torch.full_like(self.goal_distance, _OPEN_FLOOR)
        obstacles_w = env.episodes["obstacles"].clone()
        obstacles_w[..., :2] += env.scene.env_origins[:, None, :2]
        body_w = torch.cat([robot.pos_w.unsqueeze(1), robot.sole_pos_w, robot.hand_pos_w], 1)
        radii = constant(_BODY_RADII, self.size.device)
        return judge.obstacle_gap(body_w, radii, self.outline_w, obstacles_w).clamp(max=_OPEN_FLOOR)

    @property
    def hit_obstacle(self) -> Tensor:
        """By contact where the room is solid. Training leaves it out of the physics, and goes by geometry."""
        if "room_contacts" in self._env.scene.sensors:
            return self._env.scene["room_contacts"].data.net_forces_w.torch.flatten(1).any(1)
        return self.obstacle_gap < 0.0
