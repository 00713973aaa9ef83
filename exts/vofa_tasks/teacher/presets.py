"""What the presets choose between for the teacher. ``paper`` follows VOFA Tables III and V."""

from dataclasses import replace
from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import PresetCfg, preset

from vofa_tasks.common.env_cfg import ObsTerm
from vofa_tasks.push.env_cfg import PublishedInputsCfg, term
from vofa_tasks.push.mdp import observations, rewards
from vofa_tasks.teacher.agents.rsl_rl_cfg import TeacherAlgorithmCfg, TeacherRunnerCfg
from vofa_tasks.teacher.env_cfg import TeacherEnvCfg
from vofa_tasks.teacher.unguided import UNGUIDED_RUNNER, UnguidedEnvCfg


@configclass
class PublishedObservationsCfg:
    @configclass
    class CriticCfg(PublishedInputsCfg):
        hidden = ObsTerm(func=observations.published_hidden_state)

    policy = PublishedInputsCfg()
    critic = CriticCfg()


@configclass
class PublishedRewardsCfg:
    reach = term(rewards.reach, 1.25, width=2.0)
    push = term(rewards.push, 2.5, width=10.0)
    look = term(rewards.look, 1.0, width=0.5, height_share=0.5)
    align = term(rewards.align, preset(default=2.0, no_align=0.0), width=0.25)
    command_change = term(rewards.command_change, -1.0)
    box_tilt = term(rewards.box_tilt, -0.5, allowance=0.1)
    upper_action = term(rewards.upper_action, -0.5, first=0)


@configclass
class PublishedTeacherEnvCfg(TeacherEnvCfg):
    observations: Any = PublishedObservationsCfg()
    rewards: Any = PublishedRewardsCfg()
    curriculum: None = None

    def __post_init__(self) -> None:
        self.use_published_scene()


@configclass
class EnvPresets(PresetCfg):
    default: Any = preset(
        default=TeacherEnvCfg(),
        **dict.fromkeys(("no_align", "with_align"), UnguidedEnvCfg()),
        **dict.fromkeys(("no_depth_noise", "plain_scene"), TeacherEnvCfg(scenario="paper")),
    )
    paper: TeacherEnvCfg = PublishedTeacherEnvCfg()


_PPO = replace(
    TeacherAlgorithmCfg().ppo,
    activation="elu",
    init_std=0.3,
    min_std=0.055,
    max_std=(1.5, 1.5),
    gamma=0.995,
    lam=0.95,
    epochs=10,
    mini_batches=4,
    desired_kl=(0.01, 0.01),
    entropy=(0.0, 0.0),
    normalise=True,
    symmetry=False,
)


@configclass
class AgentPresets(PresetCfg):
    default: Any = preset(default=TeacherRunnerCfg(), no_align=UNGUIDED_RUNNER, with_align=UNGUIDED_RUNNER)
    paper: TeacherRunnerCfg = TeacherRunnerCfg(
        num_steps_per_env=32,
        max_iterations=100_000,
        save_interval=200,
        algorithm=TeacherAlgorithmCfg(iterations=100_000, last_phase=0.0, clone_iterations=0, hold=1, ppo=_PPO),
    )
