"""The teacher's recipe for learning without the guide: both arms of the Align ablation, and skrl."""

from dataclasses import replace
from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from vofa_tasks.physics.presets import by_device
from vofa_tasks.push.env_cfg import term
from vofa_tasks.push.mdp import rewards
from vofa_tasks.teacher.agents.rsl_rl_cfg import TeacherAlgorithmCfg, TeacherRunnerCfg
from vofa_tasks.teacher.env_cfg import TeacherEnvCfg


@configclass
class UnguidedRewardsCfg:
    """Only ``align`` pays for getting behind the box, and ``time`` cancels all that loitering could earn.

    The default recipe's penalties on how the box is touched would teach a beginner never to touch it.
    """

    reach = term(rewards.reach, 0.5, width=2.0, from_behind=False)
    look = term(rewards.look, 0.35, width=0.5, height_share=0.8)
    align = term(rewards.align, preset(default=1.0, no_align=0.0), width=0.25)
    time = term(rewards.time_spent, -1.85)
    progress = term(rewards.Progress, 3.0, detour_weight=0.0)
    arrival = term(rewards.arrival, 6.0)
    failure = term(rewards.failure, -15.0)
    command_change = term(rewards.command_change, -0.05)
    box_tilt = term(rewards.box_tilt, -5.0, allowance=0.05)
    upper_action = term(rewards.upper_action, -0.1, first=2)
    body_contact = term(rewards.body_contact, -1.0)


@configclass
class UnguidedEnvCfg(TeacherEnvCfg):
    scenario: str = "paper"
    rewards: Any = UnguidedRewardsCfg()
    curriculum: None = None


_ALGORITHM = TeacherAlgorithmCfg(
    iterations=by_device(cpu=120, gpu=80),
    last_phase=0.0,
    clone_iterations=0,
    ppo=replace(
        TeacherAlgorithmCfg().ppo,
        init_std=(0.6,) * 3 + (0.15,) * 10,
        max_std=(0.6, 0.2),
        desired_kl=(0.025, 0.01),
    ),
)

UNGUIDED_RUNNER = TeacherRunnerCfg(num_steps_per_env=50, max_iterations=_ALGORITHM.iterations, algorithm=_ALGORITHM)
