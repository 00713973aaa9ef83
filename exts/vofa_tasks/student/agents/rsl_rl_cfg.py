"""The student's learner, for rsl_rl."""

from vofa_tasks.common.agent_cfg import RunnerCfg
from vofa_tasks.common.config import configclass
from vofa_tasks.learning.student import StudentSpec
from vofa_tasks.physics.presets import by_device


@configclass
class DaggerCfg:
    class_name: str = "vofa_tasks.learning.dagger:Dagger"
    iterations: int = by_device(cpu=320, gpu=80)
    """The length of the recipe, over which its schedules run."""
    network: StudentSpec = StudentSpec()
    teacher_until: float = 0.15
    """Over this part of the recipe, the share of environments that the teacher drives falls to the next figure."""
    last_teacher_share: float = 0.0
    buffer: int = by_device(cpu=200_000, gpu=600_000)
    sample_period: int = 7
    """Control steps between the samples that are kept."""
    reuse: float = 6.0
    """How often each sample is learnt from, on average."""
    batch: int = by_device(cpu=256, gpu=1024)
    learning_rate: tuple[float, float] = (1.5e-3, 3e-5)
    command_weights: tuple[float, ...] = (2.5,) * 3 + (1.0,) * 2 + (0.45,) * 8
    command_dropout: float = 0.5
    """The share of samples whose past commands are hidden."""
    wandering_share: float = 0.1
    """The share of robots that follow random commands, or stand. The odometer must hold for any walk."""

    def for_fine_tuning(self) -> None:
        self.teacher_until, self.learning_rate = 0.05, (4e-4, 3e-5)


@configclass
class StudentRunnerCfg(RunnerCfg):
    experiment_name: str = "student"
    num_steps_per_env: int = 50
    max_iterations: int = DaggerCfg().iterations
    save_interval: int = 25
    init_at_random_ep_len: bool = False
    algorithm: DaggerCfg = DaggerCfg()
