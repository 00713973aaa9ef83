"""Configuration of ``VOFA-FALCON-v0``."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import isaaclab.envs.mdp as stock
from isaaclab.managers import CurriculumTermCfg, EventTermCfg, ObservationGroupCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_sim2real.core.robot import LOWER_BODY, UPPER_BODY, RobotSpec
from vofa_sim2real.core.t1 import T1_IDEAL, load_robot
from vofa_tasks.common import terminations
from vofa_tasks.common.drive import DriveCfg
from vofa_tasks.common.env_cfg import ObsTerm, RobotEventsCfg, SceneCfg, VofaEnvCfg
from vofa_tasks.common.phases import follow_phases
from vofa_tasks.falcon.mdp import actions, commands, events, forces, observations, rewards
from vofa_tasks.learning import networks
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.controller_spec import ControllerSpec


@configclass
class AgentRewardCfg(RewardTermCfg):
    agent: str = "lower"
    """Which agent the term rewards: ``lower`` or ``upper``."""


def lower(func: Any, weight: float, **params: Any) -> AgentRewardCfg:
    return AgentRewardCfg(func=func, weight=weight, params=params)


def upper(func: Any, weight: float, **params: Any) -> AgentRewardCfg:
    return AgentRewardCfg(func=func, weight=weight, params=params, agent="upper")


@configclass
class ActionsCfg:
    drive = DriveCfg(class_type=actions.WholeBodyAction, grip=(0.25, 1.25))


@configclass
class CommandsCfg:
    velocity = commands.VelocityCommandCfg()
    upper_pose = commands.UpperPoseCommandCfg()
    hand_force = forces.HandForceCommandCfg(level=preset(default=0.15, no_force=0.0))


@configclass
class ObservationsCfg:
    @configclass
    class PolicyCfg(ObservationGroupCfg):
        inputs = ObsTerm(func=observations.ControllerInputs)

    @configclass
    class CriticCfg(ObservationGroupCfg):
        newest = ObsTerm(func=observations.NewestInputs)
        hidden = ObsTerm(func=observations.hidden_state, mirror=observations.HIDDEN_MIRROR)
        hardware: ObsTerm | None = ObsTerm(func=observations.hardware, mirror=observations.HARDWARE_MIRROR)

    @configclass
    class EstimatedCfg(ObservationGroupCfg):
        unsensed = ObsTerm(func=observations.unsensed, mirror=observations.UNSENSED_MIRROR)

    policy = PolicyCfg()
    estimated: ObservationGroupCfg | None = EstimatedCfg()
    critic = CriticCfg()


@configclass
class RewardsCfg:
    """The weights of the last phase. ``CurriculumCfg`` scales some of them before it."""

    track_velocity = lower(rewards.track_velocity, 4.0, widths=(0.006, 0.04, 0.2))
    track_yaw_rate = lower(rewards.track_yaw_rate, 1.5, widths=(0.05, 0.4))
    track_foot_lift = lower(rewards.track_foot_lift, 2.0, lift=0.06, widths=(0.001, 0.004))
    pushing = lower(rewards.pushing, 3.0)
    pushing_hard = lower(rewards.pushing, 12.0, above=75.0)
    alive = lower(rewards.alive, 1.0)
    tilt = lower(rewards.tilt, -14.0, lean=0.34, pushing_lean=0.48)
    arms_giving_way = lower(rewards.arms_giving_way, -8.0, allowance=0.12)
    sway = lower(rewards.sway, -0.1)
    height = lower(rewards.height_error, -100.0, height=0.635, crouch=0.035)
    posture = lower(rewards.posture, -1.0, weights={"waist": 4.0, "hip_roll": 0.2, "hip_yaw": 1.5})
    feet_too_close = lower(rewards.feet_too_close, -30.0, gap=0.155)
    knees_too_close = lower(rewards.knees_too_close, -45.0, gap=0.16)
    foot_tilt = lower(rewards.foot_tilt, -2.0)
    foot_slip = lower(rewards.foot_slip, -0.6)
    standing = lower(rewards.standing, 2.5)
    restless = lower(rewards.restless, -1.5)
    off_balance = lower(rewards.off_balance, -12.0)
    leaning = lower(rewards.leaning, -0.6)
    action_change = lower(rewards.action_change, -0.03, joints=LOWER_BODY)
    chatter = lower(rewards.chatter, -0.012, joints=LOWER_BODY)
    overspeed = lower(rewards.overspeed, -1.0, joints=LOWER_BODY, share=0.65)
    near_limits = lower(rewards.near_limits, -25.0, joints=LOWER_BODY, margin=0.08)
    effort = lower(rewards.effort, -0.05, joints=LOWER_BODY)
    overload = lower(rewards.overload, -0.6, share=1.0)

    track_upper_pose = upper(rewards.track_upper_pose, 4.0, widths=(0.02, 0.3))
    upper_action_change = upper(rewards.action_change, -0.15, joints=UPPER_BODY)
    upper_chatter = upper(rewards.chatter, -0.05, joints=UPPER_BODY)
    upper_overspeed = upper(rewards.overspeed, -0.5, joints=UPPER_BODY, share=0.5)
    upper_near_limits = upper(rewards.near_limits, -10.0, joints=UPPER_BODY, margin=0.03)


@configclass
class EventsCfg(RobotEventsCfg):
    place = EventTermCfg(
        func=stock.reset_root_state_uniform,
        mode="reset",
        params={"pose_range": {"z": (0.0, 0.015), "pitch": (-0.05, 0.05), "yaw": (-3.14, 3.14)}, "velocity_range": {}},
    )
    speed = EventTermCfg(
        func=stock.push_by_setting_velocity,
        mode="reset",
        params={"velocity_range": dict.fromkeys(("x", "y", "yaw"), (-0.15, 0.15))},
    )
    pose = EventTermCfg(
        func=stock.reset_joints_by_offset,
        mode="reset",
        params={"position_range": (-0.05, 0.05), "velocity_range": (0.0, 0.0)},
    )
    catch_threshold = EventTermCfg(func=events.raise_catch_threshold, mode="reset", params={"by": 1.2})
    kick = EventTermCfg(
        func=events.kick,
        mode="interval",
        interval_range_s=(0.3, 0.7),
        is_global_time=True,
        params={"share": 0.08, "speed": 0.5, "standing_speed": 0.45},
    )


@configclass
class TerminationsCfg(terminations.RobotTerminationsCfg):
    time_out = TerminationTermCfg(func=terminations.time_out, time_out=True)


@configclass
class CurriculumCfg:
    force_level = preset(
        default=CurriculumTermCfg(func=forces.ForceLevel, params={"rise": 0.12, "drop": 0.08}), no_force=None
    )
    phases = CurriculumTermCfg(
        func=follow_phases,
        params={
            # It learns to walk, to stand, to push hard, and then to stand still under load.
            "ends": (0.25, 0.5, 0.8),
            "factors": {
                "events.catch_threshold.params.by": (0.0, 1.0, 1.0),
                "rewards.standing.weight": (0.0, 0.6, 0.6),
                "rewards.pushing_hard.weight": (0.0, 0.0, 1.0),
                "rewards.off_balance.weight": (0.33, 0.33, 0.33),
                "rewards.leaning.weight": (4.2, 4.2, 4.2),
                "commands.velocity.stand_share": (0.44, 0.44, 0.6),
                "commands.hand_force.resist_share": (1.4, 1.4, 1.4),
                "commands.hand_force.push_share": (0.58, 0.58, 0.58),
            },
        },
    )


@configclass
class FalconEnvCfg(VofaEnvCfg):
    controller: ControllerSpec = ControllerSpec()
    trained: bool = False
    """Whether ``controller`` describes trained weights. If not, it is fitted to ``robot``."""
    episode_length_s: float = 20.0
    reset_interval: int = 6
    scene: SceneCfg = SceneCfg()
    actions: ActionsCfg = ActionsCfg()
    commands: CommandsCfg = CommandsCfg()
    observations: ObservationsCfg = ObservationsCfg()
    rewards: RewardsCfg = RewardsCfg()
    events: EventsCfg = EventsCfg()
    terminations: TerminationsCfg = TerminationsCfg()
    curriculum: CurriculumCfg = CurriculumCfg()

    def controller_spec(self, parents: dict[str, Any]) -> ControllerSpec:
        if self.robot and not self.trained:
            self.controller = self.controller.for_robot(load_robot(self.robot))
        return self.controller

    def adopt(self, trained: Checkpoint) -> None:
        self.controller, self.trained = networks.controller_spec(trained), True

    def inherit(self, trained: Checkpoint) -> None:
        limits = ("upper_range", "velocity_low", "velocity_high", "acceleration", "catch_speed", "catch_jolt")
        own = self.controller_spec({})
        inherited = networks.controller_spec(trained).for_robot(own.robot)
        self.controller, self.trained = replace(inherited, **{name: getattr(own, name) for name in limits}), True

    def finalize(self, controller: ControllerSpec, robot: RobotSpec) -> None:
        super().finalize(controller, robot)
        if controller.robot == T1_IDEAL and hasattr(self.observations.critic, "hardware"):
            # Its motors are all alike, so its critics have no such input.
            self.observations.critic.hardware = None

    def record(self) -> dict[str, Any]:
        return {**super().record(), "controller": asdict(self.controller)}

    def play_mode(self) -> None:
        super().play_mode()
        self.actions.drive.grip = None
        self.commands.hand_force.level = float(self.commands.hand_force.level > 0.0)
