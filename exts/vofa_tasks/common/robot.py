"""Quantities that many terms read, each worked out once per step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from vofa_sim2real.core.robot import RobotSpec

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


def as_slice(ids: list[int]) -> slice:
    """Evenly spaced indices as a slice, which unlike a list costs no copy, and no transfer to a GPU."""
    step = ids[1] - ids[0] if len(ids) > 1 else 1
    if ids != list(range(ids[0], ids[-1] + 1, step)):
        raise ValueError(f"the indices {ids} are not evenly spaced")
    return slice(ids[0], ids[-1] + 1, step)


@dataclass(frozen=True)
class BodyIds:
    """Where a robot's named links are among all its links. Each slice takes the left, then the right."""

    head: int
    hands: slice
    shanks: slice
    feet: slice

    @classmethod
    def of(cls, robot: RobotSpec) -> BodyIds:
        pairs = ([robot.link_names.index(name) for name in pair] for pair in (robot.hands, robot.shanks, robot.feet))
        return cls(robot.link_names.index(robot.head), *map(as_slice, pairs))


@cache
def constant(values: Any, device: str | torch.device) -> Tensor:
    """``values``, a tuple, as a tensor that is copied to the device only once."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)


@cache
def _quaternion_tables(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """What picks the two factors of each of a quaternion's 16 products, and what sums those to a rotation matrix."""
    x, y, z, w = range(4)
    table = torch.zeros(4, 4, 3, 3)
    for i, j, k in ((x, y, z), (y, z, x), (z, x, y)):
        table[w, w, i, i] = table[i, i, i, i] = 1.0
        table[j, j, i, i] = table[k, k, i, i] = -1.0
        table[i, j, i, j] = table[i, j, j, i] = table[w, k, j, i] = 2.0
        table[w, k, i, j] = -2.0
    each = torch.eye(4, device=device)
    return each.repeat_interleave(4, 1), each.repeat(1, 4), table.reshape(16, 9).to(device)


def rotation(quat: Tensor) -> Tensor:
    """Rotation matrices, (..., 3, 3), of unit quaternions in (x, y, z, w) order; four operations in place of thirty."""
    rows, (first, second, sums) = quat.reshape(-1, 4), _quaternion_tables(quat.device)
    if quat.is_cuda:
        # A GPU may multiply matrices in TF32, whose error of 1e-3 would show in every direction.
        return ((rows.unsqueeze(2) * rows.unsqueeze(1)).view(-1, 16, 1) * sums).sum(1).view(*quat.shape[:-1], 3, 3)
    return ((rows @ first).mul_(rows @ second) @ sums).view(*quat.shape[:-1], 3, 3)


def rotate(matrix: Tensor, vector: Tensor) -> Tensor:
    """``matrix @ vector`` over leading axes."""
    if matrix.is_cuda:
        return (matrix * vector.unsqueeze(-2)).sum(-1)
    return (matrix @ vector.unsqueeze(-1)).squeeze(-1)


class RobotState:
    """The robot at one instant. Suffixes name frames: ``_w`` world, ``_b`` trunk, ``_h`` heading (level, x ahead)."""

    def __init__(self, env: ManagerBasedRLEnv) -> None:
        self._env, self._data, self._ids = env, env.scene["robot"].data, env.body_ids
        self.joint_pos: Tensor = self._data.joint_pos.torch
        self.joint_vel: Tensor = self._data.joint_vel.torch
        self.pos_w: Tensor = self._data.root_link_pose_w.torch[:, :3]

    @cached_property
    def rot_w(self) -> Tensor:
        return rotation(self._data.root_link_pose_w.torch[:, 3:])

    @cached_property
    def heading_w(self) -> Tensor:
        """The heading frame's rotation matrix, (n, 3, 3)."""
        cos, sin = torch.nn.functional.normalize(self.rot_w[:, :2, 0], dim=1).unbind(1)
        zero = torch.zeros_like(cos)
        return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).view(-1, 3, 3)

    def to_heading(self, vectors_w: Tensor) -> Tensor:
        """World vectors, (n, 2 or 3) or (n, k, 2 or 3), in the heading frame."""
        size = vectors_w.shape[-1]
        inverse = self.heading_w[:, :size, :size].mT
        return rotate(inverse if vectors_w.dim() == 2 else inverse.unsqueeze(1), vectors_w)

    @cached_property
    def gravity_b(self) -> Tensor:
        return -self.rot_w[:, 2]

    @cached_property
    def ang_vel_b(self) -> Tensor:
        return rotate(self.rot_w.mT, self._data.root_com_vel_w.torch[:, 3:])

    @cached_property
    def lin_vel_h(self) -> Tensor:
        """Velocity of the trunk's centre of mass, (n, 3)."""
        return self.to_heading(self._data.root_com_vel_w.torch[:, :3])

    @cached_property
    def twist(self) -> Tensor:
        """Forward speed, sideways speed and yaw rate, (n, 3)."""
        return torch.cat([self.lin_vel_h[:, :2], self._data.root_com_vel_w.torch[:, 5:]], 1)

    @cached_property
    def link_pose_w(self) -> Tensor:
        """Position and quaternion of every link, (n, links, 7)."""
        return self._data.body_link_pose_w.torch

    @cached_property
    def hand_rot_w(self) -> Tensor:
        return rotation(self.link_pose_w[:, self._ids.hands, 3:])

    @cached_property
    def hand_pos_w(self) -> Tensor:
        """The hands' tips, (n, 2, 3)."""
        tips = rotate(self.hand_rot_w, constant(self._env.robot_spec.hand_tips, self.pos_w.device))
        return self.link_pose_w[:, self._ids.hands, :3] + tips

    @property
    def knee_pos_w(self) -> Tensor:
        return self.link_pose_w[:, self._ids.shanks, :3]

    @cached_property
    def foot_rot_w(self) -> Tensor:
        return rotation(self.link_pose_w[:, self._ids.feet, 3:])

    @cached_property
    def sole_pos_w(self) -> Tensor:
        """The soles' centres, (n, 2, 3)."""
        return self.link_pose_w[:, self._ids.feet, :3] + rotate(
            self.foot_rot_w, constant(self._env.robot_spec.sole, self.pos_w.device)
        )

    @cached_property
    def foot_vel_w(self) -> Tensor:
        """Linear and angular velocity of the feet, (n, 2, 6)."""
        return self._data.body_com_vel_w.torch[:, self._ids.feet]

    @cached_property
    def exact(self) -> Tensor:
        """Gyro, gravity direction, joint positions and joint velocities, (n, 6 + 2 × joints)."""
        return torch.cat([self.ang_vel_b, self.gravity_b, self.joint_pos, self.joint_vel], 1)

    @cached_property
    def sensed(self) -> Tensor:
        """``exact`` as the robot's sensors report it. Controller and student share this one reading."""
        env, device = self._env, self.pos_w.device
        deviations = constant(env.cfg.sensor_noise.per_reading(self.joint_pos.shape[1]), device)
        return env.drive.hardware.sense(self.exact).addcmul(env.noise.normal("sensors", len(deviations)), deviations)

    @cached_property
    def torque(self) -> Tensor:
        """The motors' torque at the end of the control step. It is from the present state, so that backends agree."""
        drive = self._env.drive
        return drive.hardware.torque(
            drive.arrived_targets(self._env.cfg.decimation - 1), self.joint_pos, self.joint_vel
        )

    @cached_property
    def torque_share(self) -> Tensor:
        """``torque`` as a share of what each joint can keep up."""
        return self.torque / self._env.drive.hardware.rated_torque
