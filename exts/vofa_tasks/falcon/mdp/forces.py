"""Forces on the hands, and the curriculum that grows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
import warp as wp
from isaaclab.managers import CommandTermCfg, CurriculumTermCfg, ManagerTermBase
from isaaclab.utils import configclass

from vofa_sim2real.core.episode import GRAVITY
from vofa_tasks.common.robot import constant, rotate, rotation
from vofa_tasks.falcon.mdp.commands import DrawnCommand

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

_PUSHING_VELOCITY, _AGILE_VELOCITY = (0.3, 0.0, 0.0), (0.7, 0.6, 1.3)
"""Forces are eased as the command departs from the first of these, fully when it is off by the second (m/s, rad/s)."""


def arm_jacobians(env: VofaEnv) -> torch.Tensor:
    """How each hand's tip moves with each joint of its arm, in world axes, (n, 2, joints of an arm, 3)."""
    joints = env.joint_ids("left_arm", "right_arm")
    arms = env.robot.link_pose_w[:, 1:][:, joints]
    axes = tuple(tuple(float(joint.axis == axis) for axis in "xyz") for joint in env.robot_spec.joints[joints])
    axes_w = rotate(rotation(arms[..., 3:]), constant(axes, env.device)).unflatten(1, (2, -1))
    return torch.linalg.cross(axes_w, env.robot.hand_pos_w.unsqueeze(2) - arms[..., :3].unflatten(1, (2, -1)))


def arm_load(env: VofaEnv, forces_w: torch.Tensor) -> torch.Tensor:
    """The largest share of a motor's ceiling that holding each hand's force takes (``Jᵀ·F``), (n, 2, 1)."""
    ceiling = env.drive.hardware.ceiling[:, env.joint_ids("left_arm", "right_arm")].unflatten(1, (2, -1))
    return (rotate(arm_jacobians(env), forces_w).abs() / ceiling).amax(-1, keepdim=True)


def apply_to_hands(env: VofaEnv, forces_w: torch.Tensor, points: torch.Tensor) -> None:
    """Push on each hand at a point of its link; both are (n, 2, 3). Isaac Lab counts from the centre of mass."""
    links, hands = env.robot_spec.links, env.body_ids.hands
    composer = env.scene["robot"].permanent_wrench_composer
    if not composer.active:
        composer.set_forces_and_torques_index(forces=forces_w.new_zeros(env.num_envs, len(links), 3))
    # Setting them by that call would clear seven buffers of every link first.
    forces = rotate(env.robot.hand_rot_w.mT, forces_w)
    levers = points - constant(tuple(link.com for link in links[hands]), env.device)
    wp.to_torch(composer.local_force_b)[:, hands] = forces
    wp.to_torch(composer.local_torque_b)[:, hands] = torch.linalg.cross(levers, forces)


class HandForceCommand(DrawnCommand):
    """A force at each hand's tip, in the heading frame, that the actors never observe.

    A drawn force is scaled by the curriculum's level, and cut to what the arms' motors can hold in their present pose.
    A steady one then acts whatever the robot does. A resisting one acts as a box's friction does: it builds up as the
    robot presses on, and lets go when the robot gives way. Too large a force stalls the robot and does not fell it, so
    the robot can learn how hard it is able to push.
    """

    cfg: HandForceCommandCfg

    def __init__(self, cfg: HandForceCommandCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, 8)
        self.level = torch.tensor(cfg.level, device=self.device)
        self.force_h = torch.zeros(self.num_envs, 2, 3, device=self.device)
        self.push = torch.zeros(self.num_envs, device=self.device)
        """The backward force on both hands together, in newtons."""
        self._wanted = torch.zeros_like(self.force_h)
        self._tips = constant(env.robot_spec.hand_tips, self.device).repeat(self.num_envs, 1, 1)

    @property
    def command(self) -> torch.Tensor:
        return self.force_h.flatten(1)

    @property
    def resisting(self) -> torch.Tensor:
        return self.value[:, 7] > 0.5

    def draw(self, count: int) -> torch.Tensor:
        """Both hands' forces, the time constant, and 1 for a force that resists."""
        cfg = self.cfg
        kind, size, angle, rise, split, smoothing = self.uniform(
            count, (0.0, 0.0, -0.45, -0.15, -0.5, cfg.smoothing[0]), (1.0, 1.0, 0.45, 0.4, 0.5, cfg.smoothing[1])
        ).split(1, 1)
        resisting, pushing = kind < cfg.resist_share, kind < cfg.resist_share + cfg.push_share
        split = split * torch.where(self.chance(count, 0.3), 1.0, 0.35)
        angle = angle * torch.where(resisting, 0.6, 1.0)
        total = torch.where(resisting, cfg.resistance * size.pow(0.7), cfg.push * size)
        push = total * torch.cat([-angle.cos(), angle.sin(), rise], 1)
        push = torch.cat([push * (0.5 + split), push * (0.5 - split)], 1)
        load = self.uniform(count, cfg.load_low * 2, cfg.load_high * 2) * (kind > 1.0 - cfg.load_share)
        return torch.cat([torch.where(pushing, push, load), smoothing, resisting], 1)

    def reset(self, env_ids: torch.Tensor | slice) -> dict[str, torch.Tensor]:
        self.force_h[env_ids], self.push[env_ids] = 0.0, 0.0
        return super().reset(env_ids)

    def _ease(self) -> torch.Tensor:
        """No box is pushed hard at a run, backwards or in a fast turn."""
        from_pushing = self._env.drive.io.velocity - constant(_PUSHING_VELOCITY, self.device)
        agile = (from_pushing / constant(_AGILE_VELOCITY, self.device)).square().amax(1).clamp(max=1.0)
        return 1.0 - agile * torch.where(self.resisting, 0.65, 0.3)

    def _bearable(self) -> torch.Tensor:
        robot, wanted = self._env.robot, self.value[:, :6].view(-1, 2, 3) * self.level
        if not self.cfg.eased:
            return wanted
        wanted = wanted * self._ease().view(-1, 1, 1)
        load = arm_load(self._env, rotate(robot.heading_w.unsqueeze(1), wanted)) / self.cfg.effort_share
        # A box may resist more than the feet can push, but a steady force that large would only slide the robot.
        traction = self._env.drive.hardware.grip * (self.cfg.grip_share * self._env.robot_spec.mass * GRAVITY)
        slip = wanted[..., :2].sum(1).norm(dim=1, keepdim=True) / traction * ~self.resisting.unsqueeze(1)
        return wanted / torch.maximum(load, slip.unsqueeze(1)).clamp(min=1.0)

    def _update_command(self) -> None:
        if self._env.may_reset:
            self._wanted = self._bearable()
        robot, dt, wanted = self._env.robot, self._env.step_dt, self._wanted
        built_up = self.push + robot.lin_vel_h[:, 0] * (self.cfg.stiffness * dt)
        share = (built_up / -wanted[..., 0].sum(1).clamp(max=-1e-3)).clamp(0.0, 1.0)
        steady = self.force_h.lerp(wanted, (dt / self.value[:, 6]).view(-1, 1, 1))
        self.force_h = torch.where(self.resisting.view(-1, 1, 1), wanted * share.view(-1, 1, 1), steady)
        self.push = -self.force_h[..., 0].sum(1)
        apply_to_hands(self._env, rotate(robot.heading_w.unsqueeze(1), self.force_h), self._tips)


@configclass
class HandForceCommandCfg(CommandTermCfg):
    class_type: type = HandForceCommand
    resampling_time_range: tuple[float, float] = (1.5, 7.0)
    level: float = 0.15
    """Where the curriculum starts."""
    resistance: float = 190.0
    """The largest resisting force on both hands together, in newtons."""
    resist_share: float = 0.3
    stiffness: float = 2500.0
    """How fast a resisting force builds up, in newtons for each metre that the trunk moves forward."""
    push: float = 115.0
    """The largest steady backward force on both hands together, in newtons."""
    push_share: float = 0.45
    load_low: tuple[float, float, float] = (-20.0, -20.0, -30.0)
    load_high: tuple[float, float, float] = (15.0, 20.0, 10.0)
    """The range of a force in any direction on each hand, in newtons."""
    load_share: float = 0.08
    eased: bool = True
    """Whether a force is cut to suit the commanded motion and the arms' motors. Evaluation applies it whole."""
    effort_share: float = 0.92
    """How much of an arm motor's ceiling a force may take."""
    grip_share: float = 0.55
    """How much of the feet's grip a steady force may take."""
    smoothing: tuple[float, float] = (0.03, 0.5)
    """A steady force's time constant, in seconds."""


class ForceLevel(ManagerTermBase):
    """Moves the one force level of all environments: up with each episode that is survived, down with each fall."""

    def __init__(self, cfg: CurriculumTermCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.state: torch.Tensor = env.command_manager.get_term("hand_force").level

    def __call__(self, env: VofaEnv, env_ids: torch.Tensor | slice, rise: float, drop: float) -> torch.Tensor:
        """``rise`` and ``drop`` are the change if every environment survived, or fell, once."""
        ended = env.termination_manager
        change = (rise * ended.time_outs[env_ids].sum() - drop * ended.terminated[env_ids].sum()) / env.num_envs
        return self.state.add_(change).clamp_(env.cfg.commands.hand_force.level, 1.0)
