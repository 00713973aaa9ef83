"""Rewards and penalties of the two agents. Each has shape (num_envs,); ``joints`` is a range of SDK indices."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_sim2real.core import t1
from vofa_tasks.common.robot import constant

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

Span = tuple[int, int]
_SPEEDS = tuple(joint.speed for joint in t1.JOINTS)


def _closeness(squared_error: Tensor, widths: tuple[float, ...]) -> Tensor:
    """The mean of bell curves: a wide one shows the way from afar and a narrow one asks for precision."""
    return (-squared_error.unsqueeze(1) / constant(tuple(widths), squared_error.device)).exp().mean(1)


def _push(env: VofaEnv) -> Tensor:
    """The backward force on both hands, from 0 for none to 1 for 100 N."""
    return (env.command_manager.get_term("hand_force").push / 100.0).clamp(0.0, 1.0)


def track_velocity(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness(env.drive.velocity_error[:, :2].square().sum(1), widths)


def track_yaw_rate(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness(env.drive.velocity_error[:, 2].square(), widths)


def track_upper_pose(env: VofaEnv, widths: tuple[float, ...]) -> Tensor:
    return _closeness((env.robot.joint_pos[:, :10] - env.drive.io.upper).square().sum(1), widths)


def track_foot_lift(env: VofaEnv, lift: float, widths: tuple[float, ...]) -> Tensor:
    """The soles' heights follow the gait clock, up to ``lift`` metres."""
    return _closeness((env.robot.sole_pos_w[..., 2] - lift * env.drive.io.lift).square().sum(1), widths)


def pushing(env: VofaEnv, above: float = -math.inf) -> Tensor:
    """Hundreds of newtons of push when asked forward. A stalled robot gains no speed until it pushes hard enough.

    With ``above``, only what exceeds that many newtons counts.
    """
    asked = (env.drive.io.velocity[:, 0] / 0.25).clamp(0.0, 1.0)
    return asked * (env.command_manager.get_term("hand_force").push.clamp(min=above) - max(above, 0.0)) / 100.0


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
    error = (env.robot.joint_pos[:, 2:10] - env.drive.io.upper[:, 2:]).abs().amax(1)
    return (error - allowance).clamp(0.0, 0.5) * _push(env)


def sway(env: VofaEnv) -> Tensor:
    """Roll and pitch rates, which blur the camera, and a little of the yaw rate's ripple."""
    robot = env.robot
    return robot.ang_vel_b[:, :2].square().sum(1) + 0.5 * (robot.twist[:, 2] - env.drive.io.velocity[:, 2]).square()


def height_error(env: VofaEnv, height: float) -> Tensor:
    return (env.robot.pos_w[:, 2] - height + 0.025 * _push(env)).square()


def posture(env: VofaEnv, weights: tuple[float, ...]) -> Tensor:
    """Squared offsets of the waist and legs from the default pose."""
    offset = (env.robot.joint_pos - env.drive.io.default_pose)[:, 10:]
    return offset.square() @ constant(tuple(weights), env.device)


def feet_too_close(env: VofaEnv, gap: float) -> Tensor:
    """The self-collision penalty: how far the toes or heels fall short of ``gap`` metres apart, sideways."""
    robot = env.robot
    sideways = robot.heading_w[:, None, :, 1]
    centres, toes = (robot.sole_pos_w * sideways).sum(-1), (robot.foot_rot_w[..., 0] * sideways).sum(-1) * 0.11
    return (gap - (centres[:, 0] - centres[:, 1]) + (toes[:, 0] - toes[:, 1]).abs()).clamp(min=0.0)


def knees_too_close(env: VofaEnv, gap: float) -> Tensor:
    """The same for the knees, where the shanks would meet."""
    robot = env.robot
    return (gap - ((robot.knee_pos_w[:, 0] - robot.knee_pos_w[:, 1]) * robot.heading_w[..., 1]).sum(1)).clamp(min=0.0)


def foot_tilt(env: VofaEnv) -> Tensor:
    return env.robot.foot_rot_w[:, :, 2, :2].square().sum((1, 2))


def foot_slip(env: VofaEnv) -> Tensor:
    """Squared speed of feet near the floor, which covers scuffs and hard landings too."""
    nearness = (1.0 - env.robot.sole_pos_w[..., 2] / 0.02).clamp(0.0, 1.0)
    speed = env.robot.foot_vel_w.square() @ constant((1.0, 1.0, 1.0, 0.0, 0.0, 0.05), env.device)
    return (speed * nearness).sum(1)


def standing(env: VofaEnv) -> Tensor:
    return (env.drive.io.stride[:, 0] == 0.0).float()


def restless(env: VofaEnv) -> Tensor:
    """Speed of the feet while standing."""
    return env.robot.foot_vel_w[..., :3].norm(dim=-1).sum(1) * standing(env)


def off_balance(env: VofaEnv) -> Tensor:
    """While standing, how near the pressure is to the heels or toes, as the ankles' torque shows it."""
    share = (env.drive.torque / env.drive.io.effort)[:, 15::6].mean(1).clamp(-1.0, 1.0)
    return share.square() * (1.0 - env.drive.io.stride[:, 0])


def leaning(env: VofaEnv) -> Tensor:
    """While stopping or standing, the push on a box that would let go. A robot is handed back only on its own feet."""
    commands = env.command_manager
    return _push(env) * (commands.get_term("hand_force").resisting & commands.get_term("velocity").stand[:, 0])


def action_change(env: VofaEnv, joints: Span) -> Tensor:
    return env.drive.change[:, slice(*joints)].square().sum(1)


def chatter(env: VofaEnv, joints: Span) -> Tensor:
    return env.drive.jerk[:, slice(*joints)].square().sum(1)


def overspeed(env: VofaEnv, joints: Span, share: float) -> Tensor:
    """Joint speed beyond ``share`` of the vendor's limit, in rad/s."""
    excess = env.robot.joint_vel.abs() - share * constant(_SPEEDS, env.device)
    return excess[:, slice(*joints)].clamp(min=0.0).sum(1)


def near_limits(env: VofaEnv, joints: Span, margin: float) -> Tensor:
    """How far joints reach into the last ``margin`` radians of their range."""
    position, io = env.robot.joint_pos, env.drive.io
    return (margin - torch.minimum(position - io.low, io.high - position))[:, slice(*joints)].clamp(min=0.0).sum(1)


def effort(env: VofaEnv, joints: Span) -> Tensor:
    """Squared shares of the motors' limits."""
    return (env.drive.torque / env.drive.io.effort)[:, slice(*joints)].square().sum(1)
