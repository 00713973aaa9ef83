"""Configuration of ``VOFA-Teacher-v0``."""

from __future__ import annotations

from isaaclab.managers import CurriculumTermCfg, ObservationGroupCfg
from isaaclab.utils import configclass

from vofa_tasks.common.env_cfg import ObsTerm
from vofa_tasks.common.phases import follow_phases
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.push.env_cfg import BoxEnvCfg, PublishedInputsCfg, TeacherInputsCfg, teacher_inputs, term
from vofa_tasks.push.mdp import observations, rewards
from vofa_tasks.teacher.mdp import guide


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
    precision = term(rewards.precision, 3.0)
    failure = term(rewards.failure, -20.0)
    time = term(rewards.time_spent, -0.9)
    body_contact = term(rewards.body_contact, -6.0)
    overload = term(rewards.overload, -0.3)
    pressing_down = term(rewards.pressing_down, -0.012)
    wedging = term(rewards.wedging, -0.07, tilt=0.03)
    ramming = term(rewards.ramming, -3.0, speed=0.6, within=0.15)
    hands_near_top = term(rewards.hands_near_top, -1.5, margin=0.07, within=0.15)
    legs_near_box = term(rewards.legs_near_box, -2.0, margin=0.08)
    near_obstacle = term(rewards.near_obstacle, -1.0, margin=0.2)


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
class TeacherEnvCfg(BoxEnvCfg):
    observations: ObservationsCfg = ObservationsCfg()
    rewards: RewardsCfg = RewardsCfg()
    curriculum: CurriculumCfg | None = CurriculumCfg()

    def adopt(self, trained: Checkpoint) -> None:
        inputs = teacher_inputs(trained)
        if type(self.observations.policy) in {TeacherInputsCfg, PublishedInputsCfg} - {type(inputs)}:
            self.observations.policy = inputs
