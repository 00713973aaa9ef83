"""Terminations of every task. Each has shape (num_envs,)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaaclab.managers import TerminationTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from vofa_sim2real.core import judge
from vofa_tasks.common.decisions import on_reset_steps

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


@on_reset_steps
def time_out(env: VofaEnv) -> Tensor:
    return env.episode_length_buf >= env.max_episode_length


@on_reset_steps
def fall(env: VofaEnv) -> Tensor:
    return judge.has_fallen(env.robot.pos_w[:, 2], env.robot.rot_w[:, 2, 2])


def diverged(env: VofaEnv) -> Tensor:
    """The simulation has blown up. This never waits for the reset interval, so that NaN reaches no observation."""
    # Targets count too: a delayed NaN would otherwise be observed a step before it reaches the motors.
    speed = (env.robot.joint_vel.abs() + env.drive.targets.abs()).sum(1)
    for body in env.scene.rigid_objects.values():
        speed = speed + body.data.root_com_vel_w.torch.abs().sum(1)
    return ~(speed < 1e4)


@configclass
class RobotTerminationsCfg:
    fall = TerminationTermCfg(func=fall)
    diverged = TerminationTermCfg(func=diverged)
