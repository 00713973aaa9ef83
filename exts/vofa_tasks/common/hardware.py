"""How each environment's robot differs from its spec during one episode, and what its motors make of a target."""

from __future__ import annotations

import torch
from torch import Tensor

from vofa_sim2real.core.motors import MotorModel, limit_targets
from vofa_sim2real.core.robot import RobotSpec


class Hardware:
    """``kp`` and ``kd`` are the simulator's live gains, (n, joints)."""

    strength: Tensor
    """From 0 for ``weak`` motors to 1 for ``strong``, (n, 1)."""
    joint_friction: Tensor
    """In N m, (n, joints)."""
    encoder_offset: Tensor
    """What each encoder adds to its joint's angle, (n, joints)."""
    imu_tilt: Tensor
    """The IMU's roll and pitch on the trunk, (n, 2)."""
    grip: Tensor
    """The friction between feet and floor, (n, 1)."""
    command_delay: Tensor
    """The least and the most delay, in seconds, (n, 2)."""

    def __init__(self, robot: RobotSpec, kp: Tensor, kd: Tensor, physics_dt: float) -> None:
        self._kp, self._kd, self._dt = kp, kd, physics_dt
        self._motors = MotorModel(robot, kp.new_tensor)
        self._armature = kp.new_tensor([joint.motor.armature for joint in robot.joints])
        self.rated_torque = kp.new_tensor([joint.effort for joint in robot.joints])
        self.most_friction = kp.new_tensor([joint.motor.friction for joint in robot.joints])
        self.strength, self.grip, self.imu_tilt, self.command_delay = (kp.new_zeros(len(kp), n) for n in (1, 1, 2, 2))
        self.joint_friction, self.encoder_offset = torch.zeros_like(kp), torch.zeros_like(kp)
        self.update(torch.ones_like(self.strength, dtype=torch.bool), {})

    def update(self, mask: Tensor, drawn: dict[str, Tensor]) -> None:
        """Give the robots in ``mask``, (n, 1), their rows of ``drawn``, which is by field."""
        for name, values in drawn.items():
            setattr(self, name, torch.where(mask, values, getattr(self, name)))
        self.ceiling = self._motors.ceiling(self.strength)
        self._stopping_gain = self._armature / self._dt + self._kd

    def torque(self, targets: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        """What the motors give in this state."""
        limit = self._motors.torque_limit(self.ceiling, joint_vel)
        return (self._kp * (targets - self.encoder_offset - joint_pos) - self._kd * joint_vel).clamp(-limit, limit)

    def simulated_targets(self, targets: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        """The targets at which a simulator's ideal PD drive acts, for one physics step, as these motors and joints do.

        Dry friction is a torque that at most stops the rotor within the step. Unlike a solver's own, which adds over
        half to the cost of MuJoCo's step, it lets a joint under a small load creep.
        """
        limit = self._motors.torque_limit(self.ceiling, joint_vel)
        targets = limit_targets(targets - self.encoder_offset, joint_pos, joint_vel, self._kp, self._kd, limit)
        return targets - (joint_vel * self._stopping_gain).clamp(-self.joint_friction, self.joint_friction) / self._kp

    def sense(self, exact: Tensor) -> Tensor:
        """``RobotState.exact`` through the mounted IMU and the encoders, before noise."""
        imu, joint_pos, joint_vel = exact.split([6, self._kp.shape[1], self._kp.shape[1]], 1)
        imu = imu.unflatten(1, (2, 3))
        tilt = torch.nn.functional.pad(self.imu_tilt, (0, 1)).unsqueeze(1).expand_as(imu)
        mounted = imu - torch.linalg.cross(tilt, imu)
        return torch.cat([mounted.flatten(1), joint_pos + self.encoder_offset, joint_vel], 1)
