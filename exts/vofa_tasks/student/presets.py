"""What ``presets=paper`` chooses between for the student (VOFA Table IV)."""

from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import PresetCfg, preset

from vofa_tasks.learning.student import StudentInputs, StudentSpec
from vofa_tasks.student.agents.rsl_rl_cfg import DaggerCfg, StudentRunnerCfg
from vofa_tasks.student.env_cfg import StudentEnvCfg


@configclass
class PublishedStudentEnvCfg(StudentEnvCfg):
    inputs: StudentInputs = StudentInputs(depth_range=(0.1, 4.0))

    def __post_init__(self) -> None:
        self.use_published_scene()


@configclass
class EnvPresets(PresetCfg):
    default: Any = preset(
        default=StudentEnvCfg(), **dict.fromkeys(("no_depth_noise", "plain_scene"), StudentEnvCfg(scenario="paper"))
    )
    paper: StudentEnvCfg = PublishedStudentEnvCfg()


_DAGGER = DaggerCfg(
    iterations=10_000,
    network=StudentSpec(published=True),
    teacher_until=0.2,
    last_teacher_share=0.2,
    buffer=150_000,
    sample_period=1,
    reuse=20.0,
    batch=4096,
    learning_rate=(2e-4, 2e-4),
    command_weights=(1.0,) * 13,
    command_dropout=0.0,
    wandering_share=0.0,
)


@configclass
class AgentPresets(PresetCfg):
    default: StudentRunnerCfg = StudentRunnerCfg()
    paper: StudentRunnerCfg = StudentRunnerCfg(num_steps_per_env=32, max_iterations=10_000, algorithm=_DAGGER)
