"""Configuration of ``VOFA-Teacher-v0``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isaaclab.assets import AssetBaseCfg, RigidObjectCfg
from isaaclab.managers import CurriculumTermCfg, EventTermCfg, ObservationGroupCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_assets.cfgs import BOX_CFG, ROOM_CFG, RoomSpawnCfg
from vofa_sim2real.core import success, t1
from vofa_tasks import suites
from vofa_tasks.common.drive import DriveCfg
from vofa_tasks.common.env_cfg import ObsTerm, RobotEventsCfg, RobotTerminationsCfg, SceneCfg, VofaEnvCfg
from vofa_tasks.common.phases import follow_phases
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.push.mdp import actions, commands, events, observations, rewards, terminations
from vofa_tasks.teacher.mdp import guide

if TYPE_CHECKING:
    from vofa_tasks.push.episodes import Episodes


def term(func: Any, weight: float, **params: Any) -> RewardTermCfg:
    return RewardTermCfg(func=func, weight=weight, params=params)


@configclass
class PushSceneCfg(SceneCfg):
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
class ObservationsCfg:
    @configclass
    class CriticCfg(TeacherInputsCfg):
        last_command = ObsTerm(func=observations.last_command)
        hidden = ObsTerm(func=observations.hidden_state)

    @configclass
    class GuideCfg(ObservationGroupCfg):
        command = ObsTerm(func=guide.guide)

    policy = TeacherInputsCfg()
    critic = CriticCfg()
    guide = GuideCfg()


@configclass
class RewardsCfg:
    """The weights of the last phase, per second. ``CurriculumCfg`` scales some of them before it.

    ``time`` cancels the most that the paper's rewards can earn, so loitering never pays.
    """

    reach = term(rewards.reach, 0.02, width=2.0)
    push = term(rewards.push, 0.1, width=10.0)
    look = term(rewards.look, 0.35, width=0.5, height_share=0.8)
    align = term(rewards.align, 0.03, width=0.25)
    command_change = term(rewards.command_change, -0.25)
    box_tilt = term(rewards.box_tilt, -25.0, allowance=0.05)
    upper_action = term(rewards.upper_action, -0.02, first=2)

    progress = term(rewards.Progress, 1.5, detour_weight=0.5)
    arrival = term(rewards.arrival, 6.0)
    failure = term(rewards.failure, -20.0)
    time = term(rewards.time_spent, -0.9)
    body_contact = term(rewards.body_contact, -6.0)
    pressing_down = term(rewards.pressing_down, -0.012)
    wedging = term(rewards.wedging, -0.07, tilt=0.03)
    ramming = term(rewards.ramming, -3.0, speed=0.6, within=0.15)
    hands_near_top = term(rewards.hands_near_top, -1.5, margin=0.07, within=0.15)
    legs_near_box = term(rewards.legs_near_box, -2.0, margin=0.08)
    near_obstacle = term(rewards.near_obstacle, -1.0, margin=0.2)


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
class CurriculumCfg:
    """The teacher learns to keep boxes upright, which takes pressing down on some, and then to press on no others."""

    phases = CurriculumTermCfg(
        func=follow_phases,
        params={
            "ends": (0.46, 1.0),
            "factors": {
                "rewards.pressing_down.weight": (2.5, 1.0),
                "rewards.failure.weight": (0.4, 1.0),
                "rewards.wedging.weight": (0.0, 0.0),
                "rewards.progress.weight": (0.67, 0.67),
                "rewards.arrival.weight": (0.5, 0.5),
                "rewards.hands_near_top.weight": (0.4, 0.4),
                "rewards.time.weight": (0.61, 0.61),
            },
        },
    )


@configclass
class TeacherEnvCfg(VofaEnvCfg):
    controller: str = "controller"
    """The frozen controller: a checkpoint of it or of any stage trained on it. A stage's name is the shipped one."""
    scenario: str = preset(default="training", no_depth_noise="paper", plain_scene="paper")
    """A scenario file, or the name of a built-in one."""
    pool_size: int = 16384
    """Episodes drawn at start-up, from which resets choose."""
    episode_length_s: float = success.TIME_PER_GOAL
    reset_interval: int = 20
    scene: PushSceneCfg = PushSceneCfg()
    actions: ActionsCfg = ActionsCfg()
    commands: CommandsCfg = CommandsCfg()
    observations: ObservationsCfg = ObservationsCfg()
    rewards: RewardsCfg = RewardsCfg()
    events: EventsCfg = EventsCfg()
    terminations: TerminationsCfg = TerminationsCfg()
    curriculum: CurriculumCfg | None = CurriculumCfg()

    def parents(self) -> dict[str, checkpoints.Checkpoint]:
        return {"controller": checkpoints.load_stage(self.controller, "controller")}

    def training_colliders(self) -> list[str]:
        return [*super().training_colliders(), *t1.HANDS, t1.TRUNK, "Hip_Yaw_Left", "Hip_Yaw_Right"]

    def fit_scene(self, episodes: Episodes) -> None:
        """Spawn the largest box and obstacles that any episode needs, since collision bounds can only shrink."""
        self.scene.box.spawn.size = tuple(episodes.pool["box_size"].amax(0).tolist())
        links = [link.name for link in t1.LINKS if link.shapes] if self.all_collisions else self.training_colliders()
        self.scene.box_contacts.filter_prim_paths_expr = [f"{{ENV_REGEX_NS}}/Robot/{link}" for link in links]
        if self.all_collisions and "obstacles" in episodes.uses:
            obstacles = episodes.pool["obstacles"]
            spawn = RoomSpawnCfg(count=obstacles.shape[1], size=tuple(obstacles[..., 3:].amax((0, 1)).tolist()))
            self.scene.room = ROOM_CFG.replace(spawn=spawn)
            shapes = ["{ENV_REGEX_NS}/Room/obstacle_.*"]
            self.scene.room_contacts = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Room", sensor_shape_prim_expr=shapes)

    def record(self) -> dict[str, Any]:
        trained_on = [scenario.model_dump(mode="json") for scenario in suites.load(self.scenario)]
        return {**super().record(), "scenario": self.scenario, "trained_on": trained_on}
