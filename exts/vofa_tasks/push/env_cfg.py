"""Configuration that the teacher's and the student's tasks share."""

from __future__ import annotations

from typing import Any

from isaaclab.assets import AssetBaseCfg, RigidObjectCfg
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.utils import configclass

from vofa_assets.cfgs import BOX_CFG, ROOM_CFG, RoomSpawnCfg
from vofa_sim2real.core import judge, t1
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks import suites
from vofa_tasks.common.drive import DriveCfg
from vofa_tasks.common.env_cfg import ObsTerm, RobotEventsCfg, SceneCfg, VofaEnvCfg
from vofa_tasks.common.terminations import RobotTerminationsCfg
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.physics.presets import is_physx
from vofa_tasks.push import variants
from vofa_tasks.push.episodes import Episodes
from vofa_tasks.push.mdp import actions, commands, events, observations, terminations

_EPISODES_FOR_EACH_ENV = 200


def term(func: Any, weight: float, **params: Any) -> RewardTermCfg:
    return RewardTermCfg(func=func, weight=weight, params=params)


@configclass
class PushSceneCfg(SceneCfg):
    props: AssetBaseCfg | None = None
    """With ``spawn_variants``, the parent of the box and the room."""
    box: RigidObjectCfg = BOX_CFG
    box_contacts: ContactSensorCfg = ContactSensorCfg(
        prim_path="{ENV_REGEX_NS}/Box", filter_prim_paths_expr=["{ENV_REGEX_NS}/Robot/.*"]
    )
    room: AssetBaseCfg | None = None
    room_contacts: ContactSensorCfg | None = None


@configclass
class ActionsCfg:
    drive = DriveCfg(class_type=actions.ControllerAction)


@configclass
class CommandsCfg:
    goal = commands.GoalCommandCfg()


@configclass
class TeacherInputsCfg(ObservationGroupCfg):
    geometry = ObsTerm(func=observations.geometry)
    box_shape = ObsTerm(func=observations.box_shape)
    box_surface = ObsTerm(func=observations.box_surface)
    motion = ObsTerm(func=observations.motion)
    effort = ObsTerm(func=observations.Effort)


@configclass
class PublishedInputsCfg(ObservationGroupCfg):
    published = ObsTerm(func=observations.published_inputs)


def teacher_inputs(teacher: checkpoints.Checkpoint) -> ObservationGroupCfg:
    """The observation group that a trained teacher takes."""
    return PublishedInputsCfg() if "published" in teacher["record"]["layout"] else TeacherInputsCfg()


@configclass
class EventsCfg(RobotEventsCfg):
    build_scene = EventTermCfg(func=events.BuildScene, mode="reset")
    shove = EventTermCfg(
        func=events.shove,
        mode="interval",
        interval_range_s=(t1.CONTROL_DT, t1.CONTROL_DT),
        is_global_time=True,
        params={"period": 10},
    )


@configclass
class TerminationsCfg(RobotTerminationsCfg):
    success = TerminationTermCfg(func=terminations.success)
    time_out = TerminationTermCfg(func=terminations.time_out, time_out=True)
    box_tipped = TerminationTermCfg(func=terminations.box_tipped, params={"tilt": 0.6})
    hit_obstacle = TerminationTermCfg(func=terminations.hit_obstacle)


@configclass
class BoxEnvCfg(VofaEnvCfg):
    controller: str = "controller"
    """The frozen controller: a checkpoint of it or of any stage trained on it. A stage's name is the shipped one."""
    scenario: str = "training"
    """A scenario file, or the name of a built-in one."""
    pool_size: int = 8192
    """Episodes drawn at start-up, from which resets choose."""
    spawn_variants: bool = False
    """Give each environment one box size and room for good. PhysX, which cannot resize shapes, always does."""
    episode_length_s: float = judge.TIME_PER_GOAL
    reset_interval: int = 20
    scene: PushSceneCfg = PushSceneCfg()
    actions: ActionsCfg = ActionsCfg()
    commands: CommandsCfg = CommandsCfg()
    events: EventsCfg = EventsCfg()
    terminations: TerminationsCfg = TerminationsCfg()

    def parents(self) -> dict[str, checkpoints.Checkpoint]:
        return {"controller": checkpoints.load_stage(self.controller, "controller")}

    def has_variants(self) -> bool:
        return self.spawn_variants or is_physx(self.sim.physics)

    def draw_pool(self) -> tuple[list[Episode], int]:
        """Episodes of each of the scenarios in turn, and the number of ``variants`` that ``Episodes`` takes."""
        robot = self.robot_spec(self.controller_spec(self.parents()))
        scenarios, rng = suites.load(self.scenario), episode_rng(self.seed or 0, "training", 0)
        size = min(self.pool_size, _EPISODES_FOR_EACH_ENV * self.scene.num_envs)
        pool = [draw(scenarios[i % len(scenarios)], rng, robot) for i in range(size)]
        if not self.has_variants():
            return pool, 1
        return variants.tie_pool(
            pool, scenarios, lambda s: draw(s, rng, robot), self.scene.num_envs, self.all_collisions
        )

    def training_colliders(self, robot: RobotSpec) -> list[str]:
        return [*super().training_colliders(robot), *robot.hands, robot.trunk, *robot.thighs]

    def fit_scene(self, episodes: Episodes) -> None:
        """Spawn the largest box and obstacles that any episode needs, since collision bounds can only shrink."""
        self.scene.box.spawn.size = tuple(episodes.pool["box_size"].amax(0).tolist())
        robot = episodes.robot
        solid = [link.name for link in robot.links if link.shapes]
        links = solid if self.all_collisions else self.training_colliders(robot)
        self.scene.box_contacts.filter_prim_paths_expr = [f"{{ENV_REGEX_NS}}/Robot/{link}" for link in links]
        solid_room = self.all_collisions and "obstacles" in episodes.uses
        if self.has_variants():
            variants.spawn_variants(self.scene, episodes, solid_room, kinematic=is_physx(self.sim.physics))
        elif solid_room:
            obstacles = episodes.pool["obstacles"]
            spawn = RoomSpawnCfg(count=obstacles.shape[1], size=tuple(obstacles[..., 3:].amax((0, 1)).tolist()))
            self.scene.room = ROOM_CFG.replace(spawn=spawn)
            shapes = ["{ENV_REGEX_NS}/Room/obstacle_.*"]
            self.scene.room_contacts = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Room", sensor_shape_prim_expr=shapes)

    def record(self) -> dict[str, Any]:
        trained_on = [scenario.model_dump(mode="json") for scenario in suites.load(self.scenario)]
        return {**super().record(), "scenario": self.scenario, "trained_on": trained_on}

    def play_mode(self) -> None:
        super().play_mode()
        if self.terminations.box_tipped is not None:
            self.terminations.box_tipped.params["tilt"] = judge.ON_ITS_SIDE

    def use_published_scene(self) -> None:
        self.scenario, self.sim.dt, self.terminations.box_tipped = "paper", 0.005, None
        # Every reward is positive at the goal, so a true ending there would teach the policy to stay just outside it.
        self.terminations.success.time_out = True
