"""Rewards and penalties of the two agents. Each has shape (num_envs,); ``joints`` names joint groups."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_tasks.common.robot import constant

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

Groups = tuple[str, ...]
_FULL_PUSH = 100.0
"""Newtons on both hands at which the terms that grow with the push are whole."""
_FULL_FORWARD_SPEED = 0.2
"""The commanded speed, in m/s, from which pushing earns all of its reward."""
_LARGEST_ARM_ERROR = 0.5
_YAW_RIPPLE_WEIGHT, _FOOT_SPIN_WEIGHT = 0.5, 0.05
_HALF_FOOT_LENGTH = 0.11
_NEAR_FLOOR = 0.02
"""A sole under this many metres counts as touching the floor, the more so the lower it is."""


def _closeness(squared_error: Tensor, widths: tuple[float, ...]) -> Tensor:
    """The mean of bell curves: a wide one shows the way from afar and a narrow one asks for precision."""
    return (-squared_error.unsqueeze(1) / constant(tuple(widths), squared_error.device)).exp().mean(1)


def _push(env: VofaEnv) -> Tensor:
    """The backward force on both hands, from 0 for none to 1 for ``_FULL_PUSH``."""
    return (env.command_manager.get_term("hand_force").push / _FULL_PUSH).clamp(0.0, 1.0)


def track_velocity(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness(env.drive.velocity_error[:, :2].square().sum(1), widths)


def track_yaw_rate(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness(env.drive.velocity_error[:, 2].square(), widths)


def track_upper_pose(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness((env.robot.joint_pos[:, : env.robot_spec.num_upper] - env.drive.io.upper).square().sum(1), widths)


def track_foot_lift(env: VofaEnv, lift: float, widths: tuple[float, ...]) -> Tensor:
    """The soles' heights follow the gait clock, up to ``lift`` metres."""
    return _closeness((env.robot.sole_pos_w[..., 2] - lift * env.drive.io.lift).square().sum(1), widths)


def pushing(env: VofaEnv, above: float = -math.inf) -> Tensor:
    """Hundreds of newtons of push when asked forward. A stalled robot gains no speed until it pushes hard enough.

    With ``above``, only what exceeds that many newtons counts.
    """
    asked = (env.drive.io.velocity[:, 0] / _FULL_FORWARD_SPEED).clamp(0.0, 1.0)
    return asked * (env.command_manager.get_term("hand_force").push.clamp(min=above) - max(above, 0.0)) / _FULL_PUSH


def alive(env: VofaEnv) -> Tensor:
    return torch.ones(env.num_envs, device=env.device)


def tilt(env: VofaEnv, lean: float, pushing_lean: float) -> Tensor:
    """Roll, and pitch away from a bow: none at rest, a sine of ``lean`` when walking, ``pushing_lean`` at 100 N.

    The bow brings the shoulders down towards the hands. Their motors are what limits a push, and it shortens the lever.
    """
    gravity, push = env.robot.gravity_b, _push(env)
    bow = lean * torch.maximum(env.drive.io.stride[:, 0], push) + (pushing_lean - lean) * push
    return gravity[:, 1].square() + (gravity[:, 0] - bow).square()


def arms_giving_way(env: VofaEnv, allowance: float) -> Tensor:
    """The arms' largest error beyond ``allowance`` radians: the legs must not push harder than the arms can bear."""
    arms = env.joint_ids("left_arm", "right_arm")
    error = (env.robot.joint_pos[:, arms] - env.drive.io.upper[:, arms]).abs().amax(1)
    return (error - allowance).clamp(0.0, _LARGEST_ARM_ERROR) * _push(env)


def sway(env: VofaEnv) -> Tensor:
    """Roll and pitch rates, which blur the camera, and a little of the yaw rate's ripple."""
    robot = env.robot
    return (
        robot.ang_vel_b[:, :2].square().sum(1)
        + _YAW_RIPPLE_WEIGHT * (robot.twist[:, 2] - env.drive.io.velocity[:, 2]).square()
    )


def height_error(env: VofaEnv, height: float, crouch: float) -> Tensor:
    """Of the trunk, which should be ``crouch`` metres lower in a full push."""
    return (env.robot.pos_w[:, 2] - height + crouch * _push(env)).square()


def posture(env: VofaEnv, weights: dict[str, float]) -> Tensor:
    """Squared offsets from the default pose, weighted by joint group."""
    groups = env.robot_spec.groups
    by_joint = {joint: weight for group, weight in weights.items() for joint in groups.get(group, ())}
    joint_weights = constant(tuple(by_joint.get(joint, 0.0) for joint in env.robot_spec.joint_names), env.device)
    return (env.robot.joint_pos - env.drive.io.default_pose).square() @ joint_weights


def feet_too_close(env: VofaEnv, gap: float) -> Tensor:
    """The self-collision penalty: how far the toes or heels fall short of ``gap`` metres apart, sideways."""
    robot = env.robot
    sideways = robot.heading_w[:, None, :, 1]
    centres, toes = (robot.sole_pos_w * sideways).sum(-1), (robot.foot_rot_w[..., 0] * sideways).sum(-1)
    return (gap - (centres[:, 0] - centres[:, 1]) + (toes[:, 0] - toes[:, 1]).abs() * _HALF_FOOT_LENGTH).clamp(min=0.0)


def knees_too_close(env: VofaEnv, gap: float) -> Tensor:
    """The same for the knees, where the shanks would meet."""
    robot = env.robot
    return (gap - ((robot.knee_pos_w[:, 0] - robot.knee_pos_w[:, 1]) * robot.heading_w[..., 1]).sum(1)).clamp(min=0.0)


def foot_tilt(env: VofaEnv) -> Tensor:
    return env.robot.foot_rot_w[:, :, 2, :2].square().sum((1, 2))


def foot_slip(env: VofaEnv) -> Tensor:
    """Squared speed of feet near the floor, which covers scuffs and hard landings too."""
    nearness = (1.0 - env.robot.sole_pos_w[..., 2] / _NEAR_FLOOR).clamp(0.0, 1.0)
    speed = env.robot.foot_vel_w.square() @ constant((1.0, 1.0, 1.0, 0.0, 0.0, _FOOT_SPIN_WEIGHT), env.device)
    return (speed * nearness).sum(1)


def standing(env: VofaEnv) -> Tensor:
    return (env.drive.io.stride[:, 0] == 0.0).float()


def restless(env: VofaEnv) -> Tensor:
    """Speed of the feet while standing."""
    return env.robot.foot_vel_w[..., :3].norm(dim=-1).sum(1) * standing(env)


def off_balance(env: VofaEnv) -> Tensor:
    """While standing, how near the pressure is to the heels or toes, as the ankles' torque shows it."""
    share = env.robot.torque_share[:, env.joint_ids("ankle_pitch")].mean(1).clamp(-1.0, 1.0)
    return share.square() * (1.0 - env.drive.io.stride[:, 0])


def leaning(env: VofaEnv) -> Tensor:
    """While stopping or standing, the push on a box that would let go. A robot is handed back only on its own feet."""
    commands = env.command_manager
    return _push(env) * (commands.get_term("hand_force").resisting & commands.get_term("velocity").stand[:, 0])


def action_change(env: VofaEnv, joints: Groups) -> Tensor:
    return env.drive.change[:, env.joint_ids(*joints)].square().sum(1)


def chatter(env: VofaEnv, joints: Groups) -> Tensor:
    return env.drive.jerk[:, env.joint_ids(*joints)].square().sum(1)


def overspeed(env: VofaEnv, joints: Groups, share: float) -> Tensor:
    """Joint speed beyond ``share`` of the vendor's limit, in rad/s."""
    excess = env.robot.joint_vel.abs() - share * constant(
        tuple(joint.speed for joint in env.robot_spec.joints), env.device
    )
    return excess[:, env.joint_ids(*joints)].clamp(min=0.0).sum(1)


def near_limits(env: VofaEnv, joints: Groups, margin: float) -> Tensor:
    """How far joints reach into the last ``margin`` radians of their range."""
    position, io = env.robot.joint_pos, env.drive.io
    return (
        (margin - torch.minimum(position - io.low, io.high - position))[:, env.joint_ids(*joints)].clamp(min=0.0).sum(1)
    )


def effort(env: VofaEnv, joints: Groups) -> Tensor:
    """Squared shares of the torque that each joint can keep up."""
    return env.robot.torque_share[:, env.joint_ids(*joints)].square().sum(1)


def overload(env: VofaEnv, share: float) -> Tensor:
    """Squared torque beyond ``share`` of what each joint can keep up. A strong motor gives it, and heats."""
    return (env.robot.torque_share.abs() - share).clamp(min=0.0).square().sum(1)
