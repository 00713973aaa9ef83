"""What the controller's actors and critics see."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg

from vofa_tasks.learning import mirror
from vofa_tasks.learning.controller import command_mirror, frame_mirror, input_mirror

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv


class ControllerInputs(ManagerTermBase):
    """The actors' input, exactly as on the robot."""

    def __init__(self, cfg: ObservationTermCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.mirror = input_mirror(env.controller_spec)
        self._state_version: tuple[int, int] | None = None

    def __call__(self, env: VofaEnv) -> torch.Tensor:
        if self._state_version != env.state_version:
            self._state_version = env.state_version
            velocity, pose = env.command_manager.get_term("velocity"), env.command_manager.get_command("upper_pose")
            env.drive.inputs = env.drive.io.observe(env.robot.sensed, velocity.command[:, :3], pose, velocity.stand)
        return env.drive.inputs


class NewestInputs(ManagerTermBase):
    """The commands and the newest frame of the actors' input."""

    def __init__(self, cfg: ObservationTermCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env)
        self.mirror = mirror.join(command_mirror(env.robot_spec), frame_mirror(env.robot_spec))

    def __call__(self, env: VofaEnv) -> torch.Tensor:
        return env.drive.inputs[:, : len(self.mirror)]


UNSENSED_MIRROR = mirror.join(mirror.PLANAR, mirror.PLANAR, mirror.VECTOR, mirror.FLIPPED)


def unsensed(env: VofaEnv) -> torch.Tensor:
    """What the estimator learns: planar velocity and its smoothed error, the hands' total force, and its imbalance."""
    force = env.command_manager.get_term("hand_force").force_h * 0.06
    motion = [env.robot.lin_vel_h[:, :2] * 4.0, env.drive.velocity_error[:, :2] * 10.0]
    return torch.cat([*motion, force.sum(1), force[:, 0, :1] - force[:, 1, :1]], 1)


HIDDEN_MIRROR = mirror.join(mirror.VECTOR, *[mirror.SAME] * 3, mirror.TWIST, *[mirror.pair(mirror.VECTOR)] * 2)


def hidden_state(env: VofaEnv) -> torch.Tensor:
    """What only the critics see: velocity, height, the coming stop, the tracking error, hand forces and feet."""
    robot, commands = env.robot, env.command_manager
    height = robot.pos_w[:, 2:]
    soles = robot.to_heading(robot.sole_pos_w - robot.pos_w.unsqueeze(1))
    soles[..., 2] = robot.sole_pos_w[..., 2] * 4.0
    stopping = [env.drive.io.walking - 1.0, commands.get_command("velocity")[:, 3:]]
    hidden = [robot.lin_vel_h * 2.5, (height - 0.64) * 20.0, *stopping, env.drive.velocity_error * 5.0]
    return torch.cat([*hidden, commands.get_command("hand_force") * 0.05, soles.flatten(1) * 6.0], 1)


HARDWARE_MIRROR = mirror.join(*[mirror.SAME] * 3)


def hardware(env: VofaEnv) -> torch.Tensor:
    """Also only for the critics: the motors' strength, the feet's grip and the present delay."""
    drive = env.drive
    delay = drive.lag.unsqueeze(1) * (env.physics_dt / env.step_dt)
    return torch.cat([drive.hardware.strength * 2.0 - 1.0, drive.hardware.grip.log() * 2.0 + 0.7, delay - 1.0], 1)
