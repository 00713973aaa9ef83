"""Whether a motion is fit for a real robot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from isaaclab.sensors import ContactSensorCfg
from torch import Tensor

from vofa_sim2real.core import t1
from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.common.robot import constant

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

_RMS_SECONDS = 10
_LIMIT_SLACK = 0.02
"""MuJoCo's joint stops are soft, so a joint resting on one reads this many radians beyond it."""


class MotionMeter:
    """Watches every environment's first episode."""

    @staticmethod
    def configure(cfg: Any, robot: RobotSpec) -> None:
        left, right = zip(robot.feet, robot.shanks, strict=True)
        cfg.scene.leg_contacts = ContactSensorCfg(
            prim_path=f"{{ENV_REGEX_NS}}/Robot/({'|'.join(left)})",
            filter_prim_paths_expr=[f"{{ENV_REGEX_NS}}/Robot/{link}" for link in right],
        )

    def __init__(self, env: VofaEnv) -> None:
        self._env = env
        self._ever = torch.zeros(env.num_envs, 3, dtype=torch.bool, device=env.device)
        self._jerk, self._steps = (torch.zeros(env.num_envs, device=env.device) for _ in range(2))
        self._targets = [env.drive.targets] * 2
        self._speeds = constant(tuple(joint.speed for joint in env.robot_spec.joints), env.device)
        self._heat = torch.zeros(_RMS_SECONDS, *env.drive.targets.shape, device=env.device)
        """Sums of squared torque shares, one for each of the last seconds."""
        self._worst_heat = torch.zeros_like(self._jerk)

    def update(self, running: Tensor) -> None:
        env = self._env
        robot, io, targets = env.robot, env.drive.io, env.drive.targets
        flags = [
            env.scene["leg_contacts"].data.force_matrix_w.torch.flatten(1).any(1),
            (robot.joint_vel.abs() > self._speeds).any(1),
            ((robot.joint_pos < io.low - _LIMIT_SLACK) | (robot.joint_pos > io.high + _LIMIT_SLACK)).any(1),
        ]
        self._ever |= torch.stack(flags, 1) & running.unsqueeze(1)
        jerk = (targets - 2 * self._targets[1] + self._targets[0]).square().mean(1)
        self._jerk += torch.where(running, jerk, 0.0).nan_to_num()
        self._steps += running
        second, step = divmod(env.common_step_counter, t1.CONTROL_HZ)
        if step == 0:
            self._worst_heat = self._worst_heat.maximum(self._heat.sum(0).amax(1))
            self._heat[second % _RMS_SECONDS] = 0.0
        self._heat[second % _RMS_SECONDS] += torch.where(
            running.unsqueeze(1), robot.torque_share.square(), 0.0
        ).nan_to_num()
        self._targets = [self._targets[1], targets]

    def measures(self, index: int) -> dict[str, float]:
        flags = zip(("feet_struck", "over_speed", "out_of_range"), self._ever[index].float().tolist(), strict=True)
        heat = self._worst_heat[index].maximum(self._heat[:, index].sum(0).max())
        rms = float((heat / (_RMS_SECONDS * t1.CONTROL_HZ)).sqrt())
        chatter = float((self._jerk[index] / self._steps[index]).sqrt())
        return {**dict(flags), "chatter": chatter, "rms_torque": rms, "overloaded": float(rms > 1.0)}
