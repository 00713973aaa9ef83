"""What ``presets=paper`` chooses between for the student (VOFA Table IV)."""

from isaaclab.utils import configclass
from isaaclab_tasks.utils import PresetCfg

from vofa_tasks.learning.student import StudentSpec
from vofa_tasks.student.agents.rsl_rl_cfg import DaggerCfg, StudentRunnerCfg
from vofa_tasks.student.env_cfg import StudentEnvCfg
from vofa_tasks.teacher.presets import use_published_scene


@configclass
class PublishedStudentEnvCfg(StudentEnvCfg):
    def __post_init__(self) -> None:
        use_published_scene(self)


@configclass
class EnvPresets(PresetCfg):
    default: StudentEnvCfg = StudentEnvCfg()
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
)


@configclass
class AgentPresets(PresetCfg):
    default: StudentRunnerCfg = StudentRunnerCfg()
    paper: StudentRunnerCfg = StudentRunnerCfg(num_steps_per_env=32, max_iterations=10_000, algorithm=_DAGGER)
