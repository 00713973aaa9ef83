"""Configuration that the three tasks share."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import isaaclab.envs.mdp as stock
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.envs import ManagerBasedRLEnvCfg
from isaaclab.managers import EventTermCfg, ObservationTermCfg, SceneEntityCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import DomeLightCfg, SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_assets.cfgs import FLOOR_CFG, robot_cfg
from vofa_sim2real.core import t1
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.learning import networks
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.controller_spec import ControllerSpec
from vofa_tasks.learning.machine import default_device
from vofa_tasks.physics.presets import MuJoCoCfg, PhysicsPresets, by_device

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

    def per_reading(self, joints: int) -> tuple[float, ...]:
        return (self.gyro,) * 3 + (self.gravity,) * 3 + (self.joint_pos,) * joints + (self.joint_vel,) * joints


def _robot_cfg(controller: ControllerSpec, robot: RobotSpec) -> ArticulationCfg:
    return robot_cfg(robot, controller.default_pose, controller.kp, controller.kd)


_DEFAULT_ROBOT = _robot_cfg(ControllerSpec(), t1.T1)


@configclass
class SceneCfg(InteractiveSceneCfg):
    num_envs: int = by_device(cpu=512, gpu=4096)
    env_spacing: float = 8.0
    floor: AssetBaseCfg = FLOOR_CFG
    light: AssetBaseCfg = AssetBaseCfg(prim_path="/World/Light", spawn=DomeLightCfg(intensity=1500.0))
    robot: ArticulationCfg = _DEFAULT_ROBOT


def _at_startup(func: Any, **params: Any) -> EventTermCfg:
    return EventTermCfg(func=func, mode="startup", params={"asset_cfg": SceneEntityCfg("robot"), **params})


@configclass
class RobotEventsCfg:
    """The robot's randomisation. It is drawn at start-up, as changing a model is costly on every backend."""

    friction = _at_startup(
        stock.randomize_rigid_body_material,
        static_friction_range=(0.5, 1.25),
        dynamic_friction_range=(0.5, 1.25),
        restitution_range=(0.0, 0.0),
        num_buckets=64,
    )
    link_masses = _at_startup(stock.randomize_rigid_body_mass, mass_distribution_params=(0.9, 1.15), operation="scale")
    trunk_mass = _at_startup(stock.randomize_rigid_body_mass, mass_distribution_params=(-1.0, 2.5), operation="add")
    trunk_centre = _at_startup(stock.randomize_rigid_body_com, com_range=None)
    stiffness = _at_startup(stock.randomize_actuator_gains, stiffness_distribution_params=(0.9, 1.1), operation="scale")
    damping = _at_startup(stock.randomize_actuator_gains, damping_distribution_params=(0.9, 1.1), operation="scale")
    armature = _at_startup(stock.randomize_joint_parameters, armature_distribution_params=None, operation="scale")

    def fit(self, robot: RobotSpec) -> None:
        """Fill in the trunk's name, and each range that is None from the robot's own ``variation``."""
        variation = robot.variation
        ranges = {
            "com_range": {axis: (-shift, shift) for axis, shift in zip("xyz", variation.trunk_com, strict=True)},
            "armature_distribution_params": variation.armature_scale,
        }
        for name, term in vars(self).items():
            if term is not None:
                term.params |= {key: value for key, value in ranges.items() if term.params.get(key, ()) is None}
                if name.startswith("trunk_"):
                    term.params["asset_cfg"].body_names = robot.trunk


@configclass
class VofaEnvCfg(ManagerBasedRLEnvCfg):
    sim: SimulationCfg = SimulationCfg(
        dt=0.01, device=default_device(), physics=PhysicsPresets(), save_logs_to_file=False
    )
    """Training steps physics at 10 ms; evaluation at 5 ms. ``decimation`` follows from ``sim.dt``."""
    decimation: int = 2
    robot: str = ""
    """``t1``, ``t1_ideal`` or a spec's JSON file. By default, the robot that the controller was or is trained on."""
    sensor_noise: SensorNoiseCfg = SensorNoiseCfg()
    reset_interval: int = 1
    """Episodes end only on every n-th step, because a reset costs about the same for one environment as for many."""
    all_collisions: bool = False
    """Keep every collision shape and all self-collision, as evaluation does, and not just what training needs."""
    recipe: str = recipe_preset()
    """The presets' names, for checkpoints to record. Every task accepts every name, so a pipeline can share them."""

    def controller_spec(self, parents: dict[str, Checkpoint]) -> ControllerSpec:
        return networks.controller_spec(parents["controller"])

    def robot_spec(self, controller: ControllerSpec) -> RobotSpec:
        robot = t1.load_robot(self.robot) if self.robot else controller.robot
        if robot.joint_names != controller.robot.joint_names:
            raise UserError(
                f"This controller drives the {len(controller.robot.joints)} joints of {controller.robot.name}, but "
                f"{robot.name} has {len(robot.joints)} or others; train a controller for that robot."
            )
        return robot

    def training_colliders(self, robot: RobotSpec) -> list[str]:
        return [*robot.feet, *robot.shanks]

    def training_self_collisions(self, robot: RobotSpec) -> list[tuple[str, str]]:
        """Without these, policies learn to swing one foot through the other."""
        left, right = zip(robot.feet, robot.shanks, strict=True)
        return list(product(left, right))

    def finalize(self, controller: ControllerSpec, robot: RobotSpec) -> None:
        """Derive what depends on other fields. The environment calls this, after all overrides have been applied."""
        self.decimation = self.sim.render_interval = round(t1.CONTROL_DT / self.sim.dt)
        if abs(self.decimation * self.sim.dt - t1.CONTROL_DT) > 1e-9:
            raise UserError(f"env.sim.dt={self.sim.dt} does not divide the 20 ms control step; try 0.01 or 0.005.")
        given, derived = self.scene.robot, _robot_cfg(controller, robot)
        if given.actuators not in (_DEFAULT_ROBOT.actuators, derived.actuators):
            raise UserError(
                "VOFA models the motors itself, so env.scene.robot.actuators cannot be changed; set the gains in "
                "env.controller.kp and kd, and the motors in a robot's spec (see docs/extending.md)."
            )
        given.spawn.robot_json = robot.to_json()
        for name in ("actuators", "init_state", "joint_ordering", "body_ordering"):
            setattr(given, name, getattr(derived, name))
        if not self.all_collisions:
            given.spawn.colliding_links = self.training_colliders(robot)
            given.spawn.self_collision_pairs = self.training_self_collisions(robot)
        if isinstance(self.events, RobotEventsCfg):
            self.events.fit(robot)

    def adopt(self, trained: Checkpoint) -> None:
        """Take the settings that a trained policy of this task depends on, to run it or to train it further."""

    def inherit(self, trained: Checkpoint) -> None:
        """As ``adopt``, but only those that it could not learn again, to carry it over to this task's robot."""
        self.adopt(trained)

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
