"""The paper's four rewards and three penalties (VOFA Sec. III-C), then what the default recipe adds.

Each has shape (num_envs,). A ``width`` is the paper's σ², in m² or rad².
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg
from torch import Tensor

from vofa_sim2real.core.judge import GOAL_RADIUS
from vofa_tasks.common.decisions import sampled
from vofa_tasks.common.robot import rotation

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv

_FAR = 2.5
"""Beyond this many metres from the box, looking and aligning earn nothing."""
_BESIDE_BOX, _BEHIND = 1.15, 0.8
"""Within this many metres of the box's centre, a robot is on the wrong side if its alignment is under that."""
_EYE_HEIGHT = 0.1
"""Of the camera above the head's origin, in metres."""
_OUT_OF_VIEW = 1.05
"""In radians from the head's axis."""
_AT_GOAL, _LAST_STRETCH, _LAST_STRETCH_WEIGHT = 0.03, 0.8, 0.7
"""The box's work is done within the first distance, in metres, and counts that much more within the second."""
_DETOUR_FADE = (0.2, 0.45)
"""Between these distances from the goal, in metres, standing on the wrong side comes to count."""
_WITHIN_REACH, _WALK_WEIGHT = 1.3, 0.5
"""Each metre that the robot is farther than this from the box's centre counts for that much of a metre's push."""
_HARDEST_PRESS, _USUAL_PUSH = 100.0, 60.0
"""In newtons."""


def reach_score(squared_distances: Tensor, width: float) -> Tensor:
    """The harmonic mean of the two hands' closeness, (n, 2), so that one hand alone earns little."""
    left, right = (-squared_distances / width).exp().unbind(1)
    return 2 * left * right / (left + right + 1e-9)


def _alignment(env: BoxEnv) -> Tensor:
    return 1.0 - env.box.detour.abs() / math.pi


@sampled
def reach(env: BoxEnv, width: float, from_behind: bool = True) -> Tensor:
    """Hands near the box. With ``from_behind``, nothing while the robot is close to it on the wrong side."""
    score = reach_score((env.robot.hand_pos_w[..., :2] - env.box.pose_w[:, None, :2]).square().sum(-1), width)
    if not from_behind:
        return score
    arrived = env.box.goal_distance < GOAL_RADIUS
    return score * (arrived | (env.box.pos_h.norm(dim=1) > _BESIDE_BOX) | (_alignment(env) >= _BEHIND))


@sampled
def push(env: BoxEnv, width: float) -> Tensor:
    """The box near the goal, and 2 inside it."""
    distance = env.box.goal_distance
    return torch.where(distance < GOAL_RADIUS, 2.0, (-distance.square() / width).exp())


def view_angle(env: BoxEnv, height_share: float = 0.5) -> Tensor:
    """The angle from the head's axis to the point at ``height_share`` of the box's height."""
    head = env.robot.link_pose_w[:, env.body_ids.head]
    axes = rotation(head[:, 3:])
    sight = env.box.pose_w[:, :3] - head[:, :3] - _EYE_HEIGHT * axes[..., 2]
    sight[:, 2] += (height_share - 0.5) * env.box.size[:, 2]
    return ((sight * axes[..., 0]).sum(1) / sight.norm(dim=1)).clamp(-1.0, 1.0).acos()


@sampled
def look(env: BoxEnv, width: float, height_share: float) -> Tensor:
    angle = view_angle(env, height_share)
    return (-angle.square() / width).exp() * ((angle < _OUT_OF_VIEW) & (env.box.pos_h.norm(dim=1) < _FAR))


@sampled
def align(env: BoxEnv, width: float) -> Tensor:
    """The box between the robot and the goal."""
    return (-(1.0 - _alignment(env)).square() / width).exp() * (env.box.pos_h.norm(dim=1) < _FAR)


def command_change(env: BoxEnv) -> Tensor:
    return env.drive.change.square().sum(1)


@sampled
def box_tilt(env: BoxEnv, allowance: float) -> Tensor:
    return (env.box.rot_w[:, 2, 2].clamp(max=1.0).acos() - allowance).clamp(min=0.0).square()


@sampled
def upper_action(env: BoxEnv, first: int) -> Tensor:
    """Squared offsets from the pushing pose, from upper-body joint ``first`` on: 0 with the head, 2 without."""
    return env.drive.raw_actions[:, 3 + first :].square().sum(1)


class Progress(ManagerTermBase):
    """The rate at which the remaining work shrinks: the box's way to the goal, and the robot's to behind it."""

    def __init__(self, cfg: RewardTermCfg, env: BoxEnv) -> None:
        super().__init__(cfg, env)
        self._work = torch.zeros(self.num_envs, device=self.device)

    def __call__(self, env: BoxEnv, detour_weight: float) -> Tensor:
        box = env.box
        distance, (near, far) = (box.goal_distance - _AT_GOAL).clamp(min=0.0), _DETOUR_FADE
        pushing = distance + _LAST_STRETCH_WEIGHT * distance.clamp(max=_LAST_STRETCH)
        detour = box.detour.abs() * ((box.goal_distance - near) / (far - near)).clamp(0.0, 1.0)
        walking = (box.pos_h.norm(dim=1) - _WITHIN_REACH).clamp(min=0.0)
        work, before = pushing + detour_weight * detour + _WALK_WEIGHT * walking, self._work
        self._work = work
        return torch.where(env.goal.update_arrivals().age == 1, 0.0, (before - work) / env.step_dt)


def arrival(env: BoxEnv) -> Tensor:
    """One, in all, for each goal reached."""
    return env.goal.update_arrivals().arriving / env.step_dt


def precision(env: BoxEnv) -> Tensor:
    """For each goal reached, from one in all for a box at its very centre to nothing at its rim."""
    return arrival(env) * (1.0 - env.box.goal_distance / GOAL_RADIUS).clamp(min=0.0)


def failure(env: BoxEnv) -> Tensor:
    """One, in all, for an episode that ends early without its last goal."""
    return (env.termination_manager.terminated & ~env.goal.finished) / env.step_dt


def time_spent(env: BoxEnv) -> Tensor:
    return torch.ones(env.num_envs, device=env.device)


@sampled
def overload(env: BoxEnv) -> Tensor:
    """Squared torque beyond what each joint can keep up, as a share of it. A strong motor gives it, and heats."""
    return (env.robot.torque_share.abs() - 1.0).clamp(min=0.0).square().sum(1)


def body_contact(env: BoxEnv) -> Tensor:
    """Anything but the hands touches the box."""
    return env.box.touches[1].float()


def pressing_down(env: BoxEnv) -> Tensor:
    """Newtons of downward force on the box. They add to its friction, and can wedge a heavy one fast."""
    return (-env.box.force_h[:, 2]).clamp(0.0, _HARDEST_PRESS)


def wedging(env: BoxEnv, tilt: float) -> Tensor:
    """``pressing_down`` for each 60 N of push, on a box that is within ``tilt`` of level and so has no need of it."""
    level = env.box.rot_w[:, 2, 2] > math.cos(tilt)
    return pressing_down(env) * (env.box.force_h[:, 0] / _USUAL_PUSH).clamp(0.0, 2.0) * level


@sampled
def ramming(env: BoxEnv, speed: float, within: float) -> Tensor:
    """Commanded speed beyond what the controller can keep up under load, with a hand ``within`` metres of the box."""
    near = env.box.hand_gap.amin(1) < within
    return (env.drive.io.velocity[:, 0] - speed).clamp(min=0.0) * near


@sampled
def hands_near_top(env: BoxEnv, margin: float, within: float) -> Tensor:
    """Hands within ``within`` metres of the box and ``margin`` of its top, over which a hard push would slip."""
    hands = env.robot.hand_pos_w
    height = (1.0 + (hands[..., 2] - env.box.size[:, 2:]) / margin).clamp(0.0, 2.0)
    return (height * (env.box.hand_gap < within)).mean(1)


@sampled
def legs_near_box(env: BoxEnv, margin: float) -> Tensor:
    return (1.0 - env.box.leg_gap / margin).clamp(0.0, 1.0)


@sampled
def near_obstacle(env: BoxEnv, margin: float) -> Tensor:
    return (1.0 - env.box.obstacle_gap / margin).clamp(0.0, 1.0)
