"""The teacher's learner, for rsl_rl."""

from vofa_tasks.common.agent_cfg import PpoCfg, RunnerCfg
from vofa_tasks.common.config import configclass
from vofa_tasks.physics.presets import by_device


@configclass
class TeacherAlgorithmCfg:
    class_name: str = "vofa_tasks.learning.teacher:Teacher"
    iterations: int = by_device(cpu=480, gpu=120)
    """The length of the recipe, over which its schedules run."""
    last_phase: float = 0.36
    """The length of the phase that ends the recipe, as a share of all that goes before it."""
    clone_iterations: int = by_device(cpu=24, gpu=16)
    """The first iterations clone the geometric guide and fit the critic; PPO starts after them."""
    hold: int = 5
    """Control steps for which each decision is kept in training. ``ppo``'s discounts are per decision."""
    ppo: PpoCfg = PpoCfg(
        actor=(256, 128, 128),
        critic=(256, 256, 128),
        init_std=(0.25, 0.3, 0.25) + (0.12, 0.15) + (0.25, 0.4, 0.3, 0.3) * 2,
        min_std=0.06,
        max_std=(0.25, 0.08),
        gamma=0.99,
        lam=0.92,
        epochs=4,
        mini_batches=4,
        learning_rate=3e-4,
        desired_kl=(0.022, 0.005),
        entropy=(0.001, 0.0),
    )

    def for_fine_tuning(self) -> None:
        self.clone_iterations, self.ppo.learning_rate, self.ppo.desired_kl = 0, 1e-4, (0.008, 0.004)
        self.ppo.init_std = self.ppo.max_std[1]


@configclass
class TeacherRunnerCfg(RunnerCfg):
    experiment_name: str = "teacher"
    num_steps_per_env: int = 50
    max_iterations: int = TeacherAlgorithmCfg().iterations
    save_interval: int = 20
    init_at_random_ep_len: bool = False
    algorithm: TeacherAlgorithmCfg = TeacherAlgorithmCfg()
