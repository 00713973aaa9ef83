"""FALCON's published configuration for the T1. The motors, their delay and the joint ranges stay the robot's own."""

from __future__ import annotations

import math
from typing import Any

import isaaclab.envs.mdp as stock
from isaaclab.managers import CurriculumTermCfg, EventTermCfg, ObservationGroupCfg, TerminationTermCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_sim2real.core.robot import LOWER_BODY, UPPER_BODY, RobotSpec
from vofa_tasks.common.drive import DriveCfg
from vofa_tasks.common.env_cfg import ObsTerm, RobotEventsCfg, SceneCfg, SensorNoiseCfg
from vofa_tasks.falcon import env_cfg as lean
from vofa_tasks.falcon.mdp import rewards
from vofa_tasks.falcon.mdp.commands import UpperPoseCommandCfg
from vofa_tasks.falcon.published import commands, terms
from vofa_tasks.learning.controller_spec import ControllerSpec, both_sides

SPEC = ControllerSpec(
    default_pose=both_sides((0.0, 0.0), (0.2, -1.35, 0.0, -0.5), (-0.2, 0.0, 0.0, 0.4, -0.25, 0.0)),
    kp=(5.0,) * 2 + (20.0,) * 8 + (200.0,) + (200.0, 200.0, 200.0, 200.0, 50.0, 50.0) * 2,
    kd=(0.5,) * 10 + (5.0,) + (5.0, 5.0, 5.0, 5.0, 3.0, 3.0) * 2,
    push_pose=both_sides((0.0, 0.0), (-0.65, -1.35, 0.0, -0.7)),
    upper_range=(1.0,) * 10,
    velocity_low=(-1.0,) * 3,
    velocity_high=(1.0,) * 3,
    history=(0, 1, 2, 3, 4),
    largest_action=100.0,
    swing={},
    published=True,
)


def reward(
    value: Any, weight: float, walk: float = 1.0, stand: float = 1.0, ramped: bool = False, **args: Any
) -> lean.AgentRewardCfg:
    return lean.lower(terms.gated, weight, value=value, args=args, walk=walk, stand=stand, ramped=ramped)


def upper(value: Any, weight: float, **args: Any) -> lean.AgentRewardCfg:
    return reward(value, weight, **args).replace(agent="upper")


@configclass
class RewardsCfg:
    track_vx = reward(terms.track_twist, 2.0, axis=0, width=0.25)
    track_vy = reward(terms.track_twist, 1.5, axis=1, width=0.25)
    track_yaw_rate = reward(terms.track_twist, 4.0, axis=2, width=0.25)
    track_height_standing = reward(terms.track_height, 4.0, walk=0.0, width=0.05, free_at=math.inf)
    track_height_walking = reward(terms.track_height, 1.0, stand=0.0, width=0.05, free_at=50.0)
    track_waist_walking = reward(terms.track_waist, 0.5, stand=0.0, width=0.05)
    track_waist_standing = reward(terms.track_waist, 3.0, walk=0.0, width=0.05)
    air_time = reward(terms.air_time, 4.0, wanted=0.5, least_speed=0.1)
    uneven_air_time = reward(terms.uneven_air_time, -5.0)
    height_error = reward(terms.height_error, -10.0, stand=5.0)
    vertical_speed = reward(terms.vertical_speed, -2.0, stand=0.0)
    base_rates = reward(terms.roll_pitch_rate, -0.05)
    torso_rates = reward(terms.roll_pitch_rate, -1.0)
    tilt = reward(terms.tilt, -1.5, power=2)
    torso_tilt = reward(terms.tilt, -1.0, power=1)
    torque = reward(terms.torque, -1e-5, ramped=True, joints=LOWER_BODY)
    joint_speed = reward(terms.joint_speed, -1e-3, ramped=True, joints=LOWER_BODY)
    joint_acceleration = reward(terms.joint_acceleration, -2.5e-7, ramped=True, joints=LOWER_BODY)
    action_change = reward(rewards.action_change, -0.5, ramped=True, joints=LOWER_BODY)
    joint_limits = reward(terms.beyond_range, -5.0, ramped=True, joints=LOWER_BODY, share=0.95)
    foot_slip = reward(terms.foot_slip, -0.2, stand=10.0)
    foot_tilt = reward(terms.foot_tilt, -2.0)
    foot_lift = reward(terms.foot_lift, -5.0, stand=0.0, height=0.08, slack=0.02)
    swing_height = reward(terms.swing_height, -20.0, walking=0.08, standing=0.02)
    foot_heading = reward(terms.foot_heading, -0.25)
    feet_too_close = reward(terms.feet_too_close, -10.0, gap=0.17)
    wrong_support = reward(terms.wrong_support, -4.0)
    hip_roll_and_yaw = reward(terms.hip_roll_and_yaw, -2.5)
    ankle_roll = reward(terms.ankle_roll, -2.0)
    straight_knees = reward(terms.straight_knees, -1.0, angle=0.35)
    staggered_feet = reward(terms.staggered_feet, -5.0)
    standing_joint_speed = reward(terms.joint_speed, -1e-3, walk=0.0, joints=LOWER_BODY)
    standing_off_centre = reward(terms.off_centre, -5.0, walk=0.0)
    standing_foot_lifted = reward(terms.foot_lifted, -0.15, walk=0.0)
    standing_asymmetry = reward(terms.asymmetry, -0.5, walk=0.0)
    drift = reward(terms.drift, -1.0, stand=0.0, below=0.2)
    yaw_drift = reward(terms.yaw_drift, -1.0, stand=0.0, below=0.1)
    fall = reward(terms.fallen, -250.0)

    track_upper_pose = upper(rewards.track_upper_pose, 4.0, widths=(0.1,))
    upper_torque = upper(terms.torque, -1e-5, ramped=True, joints=UPPER_BODY)
    upper_joint_speed = upper(terms.joint_speed, -1e-3, ramped=True, joints=UPPER_BODY)
    upper_joint_acceleration = upper(terms.joint_acceleration, -2.5e-7, ramped=True, joints=UPPER_BODY)
    upper_action_change = upper(rewards.action_change, -0.5, ramped=True, joints=UPPER_BODY)
    upper_joint_limits = upper(terms.beyond_range, -5.0, ramped=True, joints=UPPER_BODY, share=1.0)
    upper_speed_limits = upper(rewards.overspeed, -5.0, ramped=True, joints=UPPER_BODY, share=1.0)
    upper_torque_limits = upper(terms.beyond_effort, -0.1, ramped=True, joints=UPPER_BODY, share=0.9)
    upper_hand_linear_jerk = upper(terms.hand_jerk, -0.1, axes=(0, 3))
    upper_hand_angular_jerk = upper(terms.hand_jerk, -0.01, axes=(3, 6))


@configclass
class CommandsCfg:
    velocity = commands.LocomotionCommandCfg()
    upper_pose = UpperPoseCommandCfg(class_type=commands.GlidingPoseCommand, push_share=0.5)
    hand_force = commands.CappedForceCommandCfg(level=preset(default=0.1, no_force=0.0))


@configclass
class CriticCfg(ObservationGroupCfg):
    inputs = ObsTerm(func=terms.critic_inputs)


@configclass
class EventsCfg(RobotEventsCfg):
    trunk_centre = None
    armature = None
    place = EventTermCfg(
        func=stock.reset_root_state_uniform,
        mode="reset",
        # The trunk starts at about 0.72 m.
        params={
            "pose_range": {"z": (0.04, 0.04)},
            "velocity_range": dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), (-0.5, 0.5)),
        },
    )
    pose = EventTermCfg(
        func=stock.reset_joints_by_scale,
        mode="reset",
        params={"position_range": (0.5, 1.5), "velocity_range": (0.0, 0.0)},
    )

    def __post_init__(self) -> None:
        self.friction.params.update(static_friction_range=(0.25, 1.25), dynamic_friction_range=(0.25, 1.25))
        self.link_masses.params["mass_distribution_params"] = (0.9, 1.2)
        self.link_masses.params["asset_cfg"].body_names = "Trunk|Waist|Hip.*|Shank.*|Ankle.*|.*foot_link"
        self.trunk_mass.params["mass_distribution_params"] = (-1.0, 3.0)


@configclass
class CurriculumCfg:
    force_level = preset(
        default=CurriculumTermCfg(func=commands.ForceLevels, params={"step": 0.02, "long": 210, "short": 200}),
        no_force=None,
    )
    penalties = CurriculumTermCfg(
        func=commands.PenaltyScale, params={"start": 0.1, "rate": 1e-4, "long": 210, "short": 40}
    )


@configclass
class PublishedSceneCfg(SceneCfg):
    foot_contacts: ContactSensorCfg = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Robot/.*_foot_link")


@configclass
class PublishedFalconEnvCfg(lean.FalconEnvCfg):
    controller: ControllerSpec = SPEC
    sensor_noise: SensorNoiseCfg = SensorNoiseCfg(gyro=0.0, gravity=0.0)
    reset_interval: int = 1
    scene: Any = PublishedSceneCfg()
    commands: Any = CommandsCfg()
    rewards: Any = RewardsCfg()
    events: Any = EventsCfg()
    curriculum: Any = CurriculumCfg()

    def __post_init__(self) -> None:
        self.sim.dt = 0.005
        self.actions.drive = DriveCfg(class_type=terms.PublishedAction, grip=(0.25, 1.25))
        self.observations.critic, self.observations.estimated = CriticCfg(), None
        self.terminations.fall = TerminationTermCfg(func=terms.fall, params={"height": 0.3, "tilt": 0.8})

    def training_self_collisions(self, robot: RobotSpec) -> list[tuple[str, str]]:
        return []
