"""FALCON's action, observations, terminations and rewards. Each reward has shape (num_envs,)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from vofa_tasks.common.drive import DriveCfg
from vofa_tasks.common.robot import rotate
from vofa_tasks.falcon.mdp import rewards
from vofa_tasks.falcon.mdp.actions import WholeBodyAction
from vofa_tasks.falcon.mdp.rewards import Groups
from vofa_tasks.falcon.published.commands import penalty_scale
from vofa_tasks.learning import mirror

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class PublishedAction(WholeBodyAction):
    """Also remembers what the rewards need of the step before."""

    def __init__(self, cfg: DriveCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.flight = torch.zeros(self.num_envs, 2, device=self.device)
        """Seconds for which each foot had been in the air when this step began."""
        self.last_flight = torch.zeros_like(self.flight)

    def process_actions(self, actions: Tensor) -> None:
        super().process_actions(actions)
        down = feet_down(self._env)
        self.last_flight = torch.where(down & (self.flight > 0.0), self.flight, self.last_flight)
        self.flight = (self.flight + self._env.step_dt) * (~down & (self._env.episode_length_buf > 0).unsqueeze(1))
        self.joint_vel, self.hand_vel = self._env.robot.joint_vel.clone(), _hand_vel(self._env)

    def reset(self, env_ids: Tensor | slice) -> None:
        super().reset(env_ids)
        self.flight[env_ids] = self.last_flight[env_ids] = 0.0


def feet_down(env: VofaEnv) -> Tensor:
    return env.scene["foot_contacts"].data.net_forces_w.torch[..., 2] > 1.0


def _hand_vel(env: VofaEnv) -> Tensor:
    return env.scene["robot"].data.body_com_vel_w.torch[:, env.body_ids.hands].clone()


def _velocity_b(env: VofaEnv) -> Tensor:
    return rotate(env.robot.rot_w.mT, rotate(env.robot.heading_w, env.robot.lin_vel_h))


def _mode(env: VofaEnv, walk: float, stand: float) -> Tensor:
    return stand + (walk - stand) * env.drive.io.stride[:, 0]


def _height_error(env: VofaEnv) -> Tensor:
    return env.robot.pos_w[:, 2] - env.drive.io.posture[:, 1]


def _feet_h(env: VofaEnv) -> Tensor:
    return env.robot.to_heading(env.robot.sole_pos_w - env.robot.pos_w.unsqueeze(1))


def critic_inputs(env: VofaEnv) -> Tensor:
    forces = env.command_manager.get_command("hand_force") @ env.robot.rot_w
    hidden = [env.robot.link_pose_w[:, 0, 3:], _velocity_b(env), forces.flatten(1) * 0.1]
    return torch.cat([env.drive.io.frames[:, 0], *hidden], 1)


def fall(env: VofaEnv, height: float, tilt: float) -> Tensor:
    return (env.robot.pos_w[:, 2] < height) | (env.robot.gravity_b[:, :2].abs() > tilt).any(1)


def gated(
    env: VofaEnv, value: Callable[..., Tensor], args: dict[str, Any], walk: float, stand: float, ramped: bool
) -> Tensor:
    """``value``, times a factor for each mode and, if ``ramped``, the penalty curriculum's."""
    return value(env, **args) * _mode(env, walk, stand) * (penalty_scale(env) if ramped else 1.0)


def track_twist(env: VofaEnv, axis: int, width: float) -> Tensor:
    twist = env.robot.ang_vel_b if axis == 2 else _velocity_b(env)
    return (-(twist[:, axis] - env.drive.io.velocity[:, axis]).square() / width).exp()


def track_height(env: VofaEnv, width: float, free_at: float) -> Tensor:
    """Hand forces of ``free_at`` newtons in all excuse any error."""
    load = env.command_manager.get_command("hand_force").norm(dim=-1).sum(1)
    return (-_height_error(env).abs() * (1.0 - (load / free_at).clamp(max=1.0)) / width).exp()


def track_waist(env: VofaEnv, width: float) -> Tensor:
    return (
        -(env.robot.joint_pos[:, env.joint_ids("waist")].sum(1) - env.drive.io.posture[:, 0]).square() / width
    ).exp()


def air_time(env: VofaEnv, wanted: float, least_speed: float) -> Tensor:
    landing = feet_down(env) & (env.drive.flight > 0.0)
    return ((env.drive.flight - wanted) * landing).sum(1) * (env.drive.io.velocity[:, :2].norm(dim=1) > least_speed)


def uneven_air_time(env: VofaEnv) -> Tensor:
    return env.drive.last_flight.diff(dim=1)[:, 0].abs()


def height_error(env: VofaEnv) -> Tensor:
    return _height_error(env).square()


def vertical_speed(env: VofaEnv) -> Tensor:
    return _velocity_b(env)[:, 2].square()


def roll_pitch_rate(env: VofaEnv) -> Tensor:
    return env.robot.ang_vel_b[:, :2].square().sum(1)


def tilt(env: VofaEnv, power: int) -> Tensor:
    return env.robot.gravity_b[:, :2].abs().pow(power).sum(1)


def torque(env: VofaEnv, joints: Groups) -> Tensor:
    return env.robot.torque[:, env.joint_ids(*joints)].square().sum(1)


def joint_speed(env: VofaEnv, joints: Groups) -> Tensor:
    return env.robot.joint_vel[:, env.joint_ids(*joints)].square().sum(1)


def joint_acceleration(env: VofaEnv, joints: Groups) -> Tensor:
    return ((env.robot.joint_vel - env.drive.joint_vel) / env.step_dt)[:, env.joint_ids(*joints)].square().sum(1)


def beyond_range(env: VofaEnv, joints: Groups, share: float) -> Tensor:
    io = env.drive.io
    excess = (env.robot.joint_pos - (io.low + io.high) / 2).abs() - share * (io.high - io.low) / 2
    return excess[:, env.joint_ids(*joints)].clamp(min=0.0).sum(1)


def beyond_effort(env: VofaEnv, joints: Groups, share: float) -> Tensor:
    effort = env.drive.hardware.rated_torque
    return (env.robot.torque.abs() - share * effort)[:, env.joint_ids(*joints)].clamp(min=0.0).sum(1)


def foot_slip(env: VofaEnv) -> Tensor:
    return (env.robot.foot_vel_w[..., :3].square().sum(-1) * feet_down(env)).sum(1)


def foot_tilt(env: VofaEnv) -> Tensor:
    return env.robot.foot_rot_w[:, :, 2, :2].norm(dim=-1).sum(1)


def _foot_height(env: VofaEnv) -> Tensor:
    # FALCON measures the foot's origin, which on its model is 0.03 m above the sole.
    return env.robot.sole_pos_w[..., 2] + 0.03


def foot_lift(env: VofaEnv, height: float, slack: float) -> Tensor:
    return ((_foot_height(env) - height).abs().amin(1) - slack).clamp(min=0.0)


def swing_height(env: VofaEnv, walking: float, standing: float) -> Tensor:
    return ((_foot_height(env) - _mode(env, walking, standing).unsqueeze(1)).square() * ~feet_down(env)).sum(1)


def foot_heading(env: VofaEnv) -> Tensor:
    toes = env.robot.to_heading(env.robot.foot_rot_w[..., 0])
    return torch.atan2(toes[..., 1], toes[..., 0]).abs().sum(1)


def feet_too_close(env: VofaEnv, gap: float) -> Tensor:
    return (env.robot.sole_pos_w[..., :2].diff(dim=1)[:, 0].norm(dim=1) < gap).float()


def wrong_support(env: VofaEnv) -> Tensor:
    return (feet_down(env).sum(1) != _mode(env, 1.0, 2.0)).float()


def hip_roll_and_yaw(env: VofaEnv) -> Tensor:
    io = env.drive.io
    offsets = rewards.posture(env, {"hip_roll": 1.0, "hip_yaw": 1.0})
    return offsets * torch.where(io.stride[:, 0] > 0.0, 1.0, io.posture[:, 1])


def ankle_roll(env: VofaEnv) -> Tensor:
    return env.robot.joint_pos[:, env.joint_ids("ankle_roll")].abs().sum(1)


def straight_knees(env: VofaEnv, angle: float) -> Tensor:
    return (env.robot.joint_pos[:, env.joint_ids("knee")] < angle).sum(1).float()


def staggered_feet(env: VofaEnv) -> Tensor:
    return _feet_h(env)[..., 0].diff(dim=1)[:, 0].abs() * (env.drive.io.velocity[:, 0] == 0.0)


def off_centre(env: VofaEnv) -> Tensor:
    return _feet_h(env)[..., 1].mean(1).abs()


def foot_lifted(env: VofaEnv) -> Tensor:
    return (~feet_down(env)).any(1).float()


def asymmetry(env: VofaEnv) -> Tensor:
    position = env.robot.joint_pos
    return (position - mirror.reflect(position, env.drive.mirror))[:, env.joint_ids("left_leg")].abs().sum(1)


def drift(env: VofaEnv, below: float) -> Tensor:
    return _velocity_b(env)[:, :2].norm(dim=1) * (env.drive.io.velocity[:, :2].norm(dim=1) < below)


def yaw_drift(env: VofaEnv, below: float) -> Tensor:
    return env.robot.ang_vel_b[:, 2].abs() * (env.drive.io.velocity[:, 2].abs() < below)


def fallen(env: VofaEnv) -> Tensor:
    return env.termination_manager.terminated.float()


def hand_jerk(env: VofaEnv, axes: tuple[int, int]) -> Tensor:
    return (_hand_vel(env) - env.drive.hand_vel)[..., slice(*axes)].norm(dim=-1).sum(1)
