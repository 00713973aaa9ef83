"""What the teacher's actor and critic see, in the heading frame and scaled to about ±1.

The actor gets only what a camera and the robot's own sensors could reveal, so that a student can imitate it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg
from torch import Tensor

from vofa_sim2real.core import judge, t1
from vofa_tasks.common.decisions import once_per_decision
from vofa_tasks.common.robot import constant, rotate
from vofa_tasks.learning import mirror
from vofa_tasks.learning.command import COMMAND_MIRROR, GEOMETRY_MIRROR, push_geometry
from vofa_tasks.learning.mirror import FLIPPED, PLANAR, SAME, TWIST, VECTOR, pair

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv

_HEAVIEST = 30.0
"""To a critic, any box over this many kilograms is one that will not move."""


def mirrored(*parts: mirror.Mirror) -> Callable[[Any], Any]:
    """Attach an observation's left-right mirror to its function."""

    def attach(function: Any) -> Any:
        function.mirror = mirror.join(*parts)
        return function

    return attach


@mirrored(GEOMETRY_MIRROR)
@once_per_decision
def geometry(env: BoxEnv) -> Tensor:
    return push_geometry(env.box.pos_h, env.goal.command)


@mirrored(PLANAR, PLANAR, SAME, SAME)
@once_per_decision
def box_shape(env: BoxEnv) -> Tensor:
    """The box's yaw and size, in a form that is the same for boxes that look the same."""
    axis, size = torch.view_as_complex(env.robot.to_heading(env.box.axis_w)), env.box.size
    twice = axis * axis
    oblong = torch.view_as_real(twice) * (size[:, :1] - size[:, 1:2]) * 3.0
    side = size[:, :2].mean(1, keepdim=True)
    return torch.cat([torch.view_as_real(twice * twice), oblong, (side - 1.0) * 5.0, (size[:, 2:] - 0.75) * 6.0], 1)


@mirrored(SAME, pair(SAME), pair(SAME), PLANAR)
@once_per_decision
def box_surface(env: BoxEnv) -> Tensor:
    """How far the trunk and each hand are from the box's side, each hand's height against its top, and its tilt."""
    robot, box = env.robot, env.box
    trunk = box.gap(robot.pos_w.unsqueeze(1)).clamp(max=1.2) * 4.0 - 2.5
    hands = box.hand_gap.clamp(-0.1, 0.4) * 5.0 - 1.0
    above = (robot.hand_pos_w[..., 2] - box.size[:, 2:]).clamp(min=-0.2) * 10.0 + 1.0
    return torch.cat([trunk, hands, above, robot.to_heading(box.rot_w[:, :2, 2]) * 6.0], 1)


@mirrored(TWIST, PLANAR)
@once_per_decision
def motion(env: BoxEnv) -> Tensor:
    """The controller's smoothed velocity command, and the trunk's lean."""
    return torch.cat([env.drive.io.velocity * 1.5, env.robot.gravity_b[:, :2] * 5.0], 1)


class Effort(ManagerTermBase):
    """The force on the box and the robot's true velocity, smoothed over a stride. They show that a push has stalled."""

    mirror = mirror.join(VECTOR, PLANAR)

    def __init__(self, cfg: ObservationTermCfg, env: BoxEnv) -> None:
        super().__init__(cfg, env)
        self._smoothed, self._step = torch.zeros(self.num_envs, 5, device=self.device), 0

    def reset(self, env_ids: Tensor | slice = slice(None)) -> None:
        self._smoothed[env_ids] = 0.0

    def __call__(self, env: BoxEnv) -> Tensor:
        if self._step != env.common_step_counter:
            force = (env.box.force_h * 0.05).clamp(-8.0, 8.0) * (env.episode_length_buf > 0).unsqueeze(1)
            now = torch.cat([force.nan_to_num(), env.robot.lin_vel_h[:, :2] * 2.5], 1)
            self._smoothed, self._step = self._smoothed.lerp(now, 0.08), env.common_step_counter
        return self._smoothed


@mirrored(COMMAND_MIRROR)
def last_command(env: BoxEnv) -> Tensor:
    return env.drive.raw_actions


@mirrored(SAME, SAME, PLANAR, PLANAR, FLIPPED, TWIST, *[SAME] * 7)
@once_per_decision
def hidden_state(env: BoxEnv) -> Tensor:
    """Mass, friction, centre of mass, velocities, contact, gaps, and progress through the episode."""
    robot, box, episodes, goal = env.robot, env.box, env.episodes, env.goal
    load = torch.stack([episodes["box_mass"].clamp(max=_HEAVIEST) / 3.0 - 1.5, episodes["box_friction"] * 4.0 - 3.0], 1)
    centre = robot.to_heading(rotate(box.rot_w, episodes["box_com"])[:, :2]) * 6.0
    motion = [robot.to_heading(box.vel_w[:, :2]) * 2.5, box.vel_w[:, 5:] * 2.0, robot.twist * 1.5]
    status = [
        *box.touches,
        box.leg_gap.clamp(max=0.3),
        box.obstacle_gap,
        goal.held,
        episodes["goal_count"] - goal.reached - 1,
        robot.pos_w[:, 2] - 0.64,
    ]
    scale = constant((1.0, 1.0, 5.0, 2.0, 2.0 / (judge.HOLD_TIME * t1.CONTROL_HZ), 1.0, 10.0), env.device)
    return torch.cat([load, centre, *motion, torch.stack(status, 1) * scale], 1)


def published_inputs(env: BoxEnv) -> Tensor:
    """The paper's 59 actor inputs (VOFA Table III), unscaled and in the trunk's frame."""
    robot, box = env.robot, env.box
    hands = (robot.hand_pos_w - box.pose_w[:, None, :3]) @ robot.rot_w
    goal = torch.nn.functional.pad(env.goal.pos_w - robot.pos_w[:, :2], (0, 1))
    velocity = rotate(robot.rot_w.mT, rotate(robot.heading_w, robot.lin_vel_h))
    upper = [robot.joint_pos[:, :10], robot.joint_vel[:, :10]]
    base = [velocity, robot.ang_vel_b, robot.gravity_b, rotate(robot.rot_w.mT, goal)[:, :2]]
    return torch.cat([hands.flatten(1), (robot.rot_w.mT @ box.rot_w).flatten(1), *upper, *base, last_command(env)], 1)


def published_hidden_state(env: BoxEnv) -> Tensor:
    """The 14 inputs that only the paper's critic has."""
    robot, box, episodes = env.robot, env.box, env.episodes
    centre = box.pose_w[:, :3] + rotate(box.rot_w, episodes["box_com"]) - robot.pos_w
    touching = (box.touches[0] | box.touches[1]).unsqueeze(1)
    velocities = (box.vel_w.view(-1, 2, 3) @ robot.rot_w).flatten(1)
    return torch.cat([touching, rotate(robot.rot_w.mT, centre), episodes["box_mass"][:, None], box.size, velocities], 1)
