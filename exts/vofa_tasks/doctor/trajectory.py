"""Two scripted seconds that use all that the tasks ask of a backend, and their recording from ``mujoco_cpu``.

No policy takes part. In three environments, a stiff-legged robot swings its arms through the motor model, while a
steady force slides a box: freely, into a wall, and against the robot's toes. After a change to the robot or its motors,
``python -m vofa_tasks.doctor.trajectory`` records it again.
"""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from isaaclab.envs.mdp import last_action
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import resolve_presets

from vofa_sim2real.core import t1
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.common.drive import Drive, DriveCfg
from vofa_tasks.common.launch import open_env
from vofa_tasks.learning.controller_spec import ControllerSpec, both_sides
from vofa_tasks.learning.machine import launcher_args
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.push.env_cfg import BoxEnvCfg
from vofa_tasks.push.mdp.events import BuildScene

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

RECORDING = Path(__file__).with_suffix(".json")
TOLERANCES = {"joints": (0.03, "rad"), "trunk": (0.02, "m"), "box": (0.03, "m"), "contacts": (0.0, "flags")}
Trajectory = dict[str, np.ndarray]

_STEPS, _SAMPLE_PERIOD = 100, 20
_SWING_RAD, _SWING_HZ, _FORCE_N = 0.25, 1.0, 1.5
_BOX = {"mass": 1.0, "friction": 0.1, "yaw": 0.0}
_SCENES: tuple[dict[str, Any], ...] = (
    {"box": {**_BOX, "size": [1.0, 1.0, 0.7], "position": [4.0, 0.0]}},
    {
        "box": {**_BOX, "size": [0.8, 0.6, 0.5], "position": [4.0, 0.0]},
        "obstacles": [{"position": [3.4, 0.0], "size": [0.2, 2.0, 1.0]}],
    },
    {"box": {**_BOX, "size": [0.6, 0.6, 0.2], "position": [0.62, 0.0]}},
)


class _SwingArms(Drive):
    def __init__(self, cfg: DriveCfg, env: VofaEnv) -> None:
        super().__init__(cfg, env, 1)
        self._swing = torch.zeros_like(self.io.default_pose)
        self._swing[env.joint_ids("shoulder_pitch")] = _SWING_RAD

    def process_actions(self, actions: torch.Tensor) -> None:
        self.send(self.io.default_pose + actions * self._swing)

    def draw_hardware(self) -> dict[str, torch.Tensor]:
        one = torch.ones(1, device=self.device)
        return {"strength": one, "grip": one, "command_delay": one * self.longest_delay()}


@configclass
class _InputsCfg(ObservationGroupCfg):
    """Isaac Lab needs an observation."""

    action = ObservationTermCfg(func=last_action)


@configclass
class _TrajectoryCfg(BoxEnvCfg):
    def __post_init__(self) -> None:
        self.actions.drive = DriveCfg(class_type=_SwingArms, delay=(0.04, 0.04))
        self.events = {"build_scene": EventTermCfg(func=BuildScene, mode="reset")}  # type: ignore[assignment]
        self.observations, self.rewards = {"policy": _InputsCfg()}, dict[str, Any]()

    def parents(self) -> dict[str, Any]:
        return {}

    def controller_spec(self, parents: dict[str, Any]) -> ControllerSpec:
        pose = both_sides((0.0, 0.0), (0.2, -1.35, 0.0, -0.5), (-0.2, 0.0, 0.0, 0.4, -0.2, 0.0))
        return ControllerSpec(default_pose=pose, kp=(20.0,) * 10 + (300.0,) * 13, kd=(1.0,) * 10 + (8.0,) * 13)


def simulate(backend: str, device: str | None = None) -> Trajectory:
    """Each quantity of ``TOLERANCES``, as (samples, environments, ...). Contacts are those at the end."""
    cfg = resolve_presets(_TrajectoryCfg(), [backend])
    cfg.play_mode()
    cfg.scene.num_envs, cfg.seed, cfg.terminations = len(_SCENES), 0, {}
    episodes = [draw(Scenario(**scene), episode_rng(0, "doctor", 0), t1.T1) for scene in _SCENES]
    samples = []
    with open_env(STAGES["teacher"].task, cfg, launcher_args(device), quiet=True, episodes=episodes) as opened:
        env: Any = opened
        env.reset()
        force = torch.tensor([-_FORCE_N, 0.0, 0.0], device=env.device).repeat(env.num_envs, 1, 1)
        env.scene["box"].permanent_wrench_composer.set_forces_and_torques_index(forces=force, is_global=True)
        for step in range(1, _STEPS + 1):
            swing = math.sin(math.tau * _SWING_HZ * step * t1.CONTROL_DT)
            env.step(torch.full((env.num_envs, 1), swing, device=env.device))
            if step % _SAMPLE_PERIOD == 0:
                places = (place - env.scene.env_origins for place in (env.robot.pos_w, env.box.pose_w[:, :3]))
                samples.append((env.robot.joint_pos.clone(), *places))
        contacts = torch.stack([*env.box.touches, env.box.hit_obstacle], 1)
        columns = (*map(torch.stack, zip(*samples, strict=True)), contacts)
        return {name: column.double().cpu().numpy() for name, column in zip(TOLERANCES, columns, strict=True)}


def compare(trajectory: Trajectory) -> tuple[bool, str]:
    """Whether it follows the recording, and its largest errors in words."""
    recorded = json.loads(RECORDING.read_text())
    errors = {name: float(np.abs(trajectory[name] - recorded[name]).max()) for name in TOLERANCES}
    beyond = [name for name, (tolerance, _) in TOLERANCES.items() if not errors[name] <= tolerance]
    words = [
        f"{name} {errors[name]:.4f} {unit}" + (f" (over {tolerance})" if name in beyond else "")
        for name, (tolerance, unit) in TOLERANCES.items()
        if name != "contacts"
    ]
    return not beyond, ", ".join([*words, "contacts differ" if "contacts" in beyond else "contacts agree"])


if __name__ == "__main__":
    RECORDING.write_text(json.dumps({k: v.round(4).tolist() for k, v in simulate("mujoco_cpu").items()}) + "\n")
