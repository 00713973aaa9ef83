"""Configuration that the three tasks share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import isaaclab.envs.mdp as stock
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.envs import ManagerBasedRLEnvCfg
from isaaclab.managers import EventTermCfg, ObservationTermCfg, SceneEntityCfg, TerminationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import DomeLightCfg, SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_assets.cfgs import FLOOR_CFG, t1_cfg
from vofa_sim2real.core import t1
from vofa_sim2real.core.errors import UserError
from vofa_tasks.common import terminations
from vofa_tasks.common.robot import SHANKS
from vofa_tasks.learning import networks
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.controller import ControllerSpec
from vofa_tasks.physics.presets import MuJoCoCfg, PhysicsPresets, by_device, default_device

LEG_PAIRS = [(left, right) for left in (t1.FEET[0], SHANKS[0]) for right in (t1.FEET[1], SHANKS[1])]
"""The self-collisions that training keeps. Without them, policies learn to swing one foot through the other."""


VARIANTS = ("no_force", "no_align", "with_align", "no_depth_noise", "plain_scene")
"""The ablations and their controls."""


def recipe_preset() -> Any:
    return preset(
        default=preset(default="default", **{name: name for name in VARIANTS}),
        paper=preset(default="paper", **{name: f"paper,{name}" for name in VARIANTS}),
    )


@configclass
class ObsTerm(ObservationTermCfg):
    mirror: tuple[int, ...] = ()
    """The term's left-right mirror (see ``learning.mirror``); empty to take it from the term itself."""


@dataclass
class SensorNoiseCfg:
    """Standard deviations, from the VOFA authors' student."""

    gyro: float = 0.1
    gravity: float = 0.01
    joint_pos: float = 0.01
    joint_vel: float = 0.1

    def per_reading(self) -> tuple[float, ...]:
        return (self.gyro,) * 3 + (self.gravity,) * 3 + (self.joint_pos,) * 23 + (self.joint_vel,) * 23


@configclass
class SceneCfg(InteractiveSceneCfg):
    num_envs: int = by_device(cpu=512, gpu=4096)
    env_spacing: float = 8.0
    floor: AssetBaseCfg = FLOOR_CFG
    light: AssetBaseCfg = AssetBaseCfg(prim_path="/World/Light", spawn=DomeLightCfg(intensity=1500.0))
    robot: ArticulationCfg = t1_cfg(ControllerSpec.default_pose, ControllerSpec.kp, ControllerSpec.kd)


def _at_startup(func: Any, bodies: str | None = None, **params: Any) -> EventTermCfg:
    return EventTermCfg(
        func=func, mode="startup", params={"asset_cfg": SceneEntityCfg("robot", body_names=bodies), **params}
    )


@configclass
class RobotEventsCfg:
    """The robot's randomisation. It is drawn at start-up, as changing a model is dear on every backend."""

    friction = _at_startup(
        stock.randomize_rigid_body_material,
        static_friction_range=(0.5, 1.25),
        dynamic_friction_range=(0.5, 1.25),
        restitution_range=(0.0, 0.0),
        num_buckets=64,
    )
    link_masses = _at_startup(stock.randomize_rigid_body_mass, mass_distribution_params=(0.9, 1.15), operation="scale")
    trunk_mass = _at_startup(
        stock.randomize_rigid_body_mass, t1.TRUNK, mass_distribution_params=(-1.0, 2.5), operation="add"
    )
    trunk_centre = _at_startup(
        stock.randomize_rigid_body_com, t1.TRUNK, com_range=dict.fromkeys("xyz", (-0.025, 0.025))
    )
    gains = _at_startup(
        stock.randomize_actuator_gains,
        stiffness_distribution_params=(0.9, 1.1),
        damping_distribution_params=(0.9, 1.1),
        operation="scale",
    )
    armature = _at_startup(stock.randomize_joint_parameters, armature_distribution_params=(0.6, 1.5), operation="scale")


@configclass
class RobotTerminationsCfg:
    fall = TerminationTermCfg(func=terminations.fall)
    diverged = TerminationTermCfg(func=terminations.diverged)


@configclass
class VofaEnvCfg(ManagerBasedRLEnvCfg):
    sim: SimulationCfg = SimulationCfg(
        dt=0.01, device=default_device(), physics=PhysicsPresets(), save_logs_to_file=False
    )
    """Training steps physics at 10 ms; evaluation at 5 ms. ``decimation`` follows from ``sim.dt``."""
    decimation: int = 2
    sensor_noise: SensorNoiseCfg = SensorNoiseCfg()
    reset_interval: int = 1
    """Episodes end only on every n-th step, because a reset costs about the same for one environment as for many."""
    all_collisions: bool = False
    """Keep every collision shape and all self-collision, as evaluation does, and not just what training needs."""
    recipe: str = recipe_preset()
    """The presets' names, for checkpoints to record. Every task accepts every name, so a pipeline can share them."""

    def controller_spec(self, parents: dict[str, Checkpoint]) -> ControllerSpec:
        return networks.controller_spec(parents["controller"])

    def training_colliders(self) -> list[str]:
        return [*t1.FEET, *SHANKS]

    def training_self_collisions(self) -> list[tuple[str, str]]:
        return LEG_PAIRS

    def finalize(self, spec: ControllerSpec) -> None:
        """Derive what depends on other fields. The environment calls this, after all overrides have been applied."""
        self.decimation = self.sim.render_interval = round(t1.CONTROL_DT / self.sim.dt)
        if abs(self.decimation * self.sim.dt - t1.CONTROL_DT) > 1e-9:
            raise UserError(f"env.sim.dt={self.sim.dt} does not divide the 20 ms control step; try 0.01 or 0.005.")
        self.scene.robot = t1_cfg(spec.default_pose, spec.kp, spec.kd)
        if not self.all_collisions:
            self.scene.robot.spawn.colliding_links = self.training_colliders()
            self.scene.robot.spawn.self_collision_pairs = self.training_self_collisions()

    def record(self) -> dict[str, Any]:
        """What a checkpoint must remember about this task."""
        return {"recipe": self.recipe}

    def parents(self) -> dict[str, Checkpoint]:
        """The earlier stages that this task runs on."""
        return {}

    def play_mode(self) -> None:
        self.scene.num_envs = 1
        self.sim.dt, self.all_collisions = 0.005, True
        if isinstance(self.sim.physics, MuJoCoCfg):
            self.sim.physics.solver_cfg.tolerance, self.sim.physics.solver_cfg.iterations = 1e-6, 100
