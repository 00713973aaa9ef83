"""FALCON's two agents, for rsl_rl."""

from vofa_tasks.common.agent_cfg import PpoCfg, RunnerCfg
from vofa_tasks.common.config import configclass
from vofa_tasks.physics.presets import by_device


@configclass
class FalconAlgorithmCfg:
    class_name: str = "vofa_tasks.learning.falcon:Falcon"
    iterations: int = by_device(cpu=3480, gpu=900)
    """The length of the recipe, over which its schedules run."""
    last_phase: float = 0.16
    """The length of the phase that ends the recipe, as a share of all that goes before it."""
    estimator: tuple[int, ...] = (128, 64)
    """Hidden sizes of the network that learns the task's ``estimated`` observations, if it has any."""
    lower: PpoCfg = PpoCfg(gamma=0.985, desired_kl=(0.025, 0.004), clip_reward=True)
    upper: PpoCfg = PpoCfg(
        actor=(64, 64),
        critic=(64, 32),
        init_std=0.25,
        gamma=0.9,
        lam=0.85,
        epochs=1,
        entropy=(0.002, 0.0),
        clip_reward=True,
    )


@configclass
class FalconRunnerCfg(RunnerCfg):
    experiment_name: str = "controller"
    num_steps_per_env: int = 24
    max_iterations: int = FalconAlgorithmCfg().iterations
    algorithm: FalconAlgorithmCfg = FalconAlgorithmCfg()
