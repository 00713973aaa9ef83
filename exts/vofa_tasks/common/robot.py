"""Quantities that many terms read, each worked out once per step."""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from vofa_sim2real.core import t1

if TYPE_CHECKING:
    from isaaclab.assets import Articulation

HEAD = t1.LINK_NAMES.index(t1.HEAD)
HANDS = [t1.LINK_NAMES.index(name) for name in t1.HANDS]
FEET = [t1.LINK_NAMES.index(name) for name in t1.FEET]
SHANKS = ("Shank_Left", "Shank_Right")
PAIR = {
    name: slice(left, right + 1, right - left)
    for name, (left, right) in {"hands": HANDS, "feet": FEET, "knees": map(t1.LINK_NAMES.index, SHANKS)}.items()
}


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
    return ((rows @ first).mul_(rows @ second) @ sums).view(*quat.shape[:-1], 3, 3)


def turn(matrix: Tensor, vector: Tensor) -> Tensor:
    """``matrix @ vector`` over leading axes."""
    return (matrix @ vector.unsqueeze(-1)).squeeze(-1)


class RobotState:
    """The T1 at one instant. Suffixes name frames: ``_w`` world, ``_b`` trunk, ``_h`` heading (level, facing ahead)."""

    def __init__(self, robot: Articulation, noise: tuple[float, ...]) -> None:
        self._data, self._noise = robot.data, noise
        self.joint_pos: Tensor = robot.data.joint_pos.torch
        self.joint_vel: Tensor = robot.data.joint_vel.torch
        self.pos_w: Tensor = robot.data.root_link_pose_w.torch[:, :3]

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
        return turn(inverse if vectors_w.dim() == 2 else inverse.unsqueeze(1), vectors_w)

    @cached_property
    def gravity_b(self) -> Tensor:
        return -self.rot_w[:, 2]

    @cached_property
    def ang_vel_b(self) -> Tensor:
        return turn(self.rot_w.mT, self._data.root_com_vel_w.torch[:, 3:])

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
        """Position and quaternion of every link, (n, 24, 7)."""
        return self._data.body_link_pose_w.torch

    @cached_property
    def hand_rot_w(self) -> Tensor:
        return rotation(self.link_pose_w[:, PAIR["hands"], 3:])

    @cached_property
    def hand_pos_w(self) -> Tensor:
        """The hands' tips, (n, 2, 3)."""
        tips = turn(self.hand_rot_w, constant(t1.HAND_TIPS, self.pos_w.device))
        return self.link_pose_w[:, PAIR["hands"], :3] + tips

    @property
    def knee_pos_w(self) -> Tensor:
        return self.link_pose_w[:, PAIR["knees"], :3]

    @cached_property
    def foot_rot_w(self) -> Tensor:
        return rotation(self.link_pose_w[:, PAIR["feet"], 3:])

    @cached_property
    def sole_pos_w(self) -> Tensor:
        """The soles' centres, (n, 2, 3)."""
        return self.link_pose_w[:, PAIR["feet"], :3] + turn(self.foot_rot_w, constant(t1.SOLE, self.pos_w.device))

    @cached_property
    def foot_vel_w(self) -> Tensor:
        """Linear and angular velocity of the feet, (n, 2, 6)."""
        return self._data.body_com_vel_w.torch[:, PAIR["feet"]]

    @cached_property
    def exact(self) -> Tensor:
        """Gyro, gravity direction, joint positions and joint velocities, (n, 52)."""
        return torch.cat([self.ang_vel_b, self.gravity_b, self.joint_pos, self.joint_vel], 1)

    @cached_property
    def sensed(self) -> Tensor:
        """``exact`` as the robot's sensors report it. Controller and student share this one reading."""
        return self.exact.addcmul(torch.randn_like(self.exact), constant(self._noise, self.pos_w.device))
