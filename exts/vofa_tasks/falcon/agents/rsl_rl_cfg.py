"""FALCON's two agents, for rsl_rl."""

from vofa_tasks.common.agent_cfg import PpoCfg, RunnerCfg
from vofa_tasks.common.config import configclass
from vofa_tasks.physics.presets import by_device


@configclass
class FalconAlgorithmCfg:
    class_name: str = "vofa_tasks.learning.falcon:Falcon"
    iterations: int = by_device(cpu=2900, gpu=1200)
    """The length of the recipe, over which its schedules run."""
    average_snapshots: bool = True
    """End on the mean of the last few sets of weights."""
    estimator: tuple[int, ...] = (128, 64)
    """Hidden sizes of the network that learns the task's ``estimated`` observations, if it has any."""
    lower: PpoCfg = PpoCfg(gamma=0.985, desired_kl=(0.025, 0.004), mini_batches=4, init_std=0.4, clip_reward=True)
    upper: PpoCfg = PpoCfg(
        actor=(64, 64),
        critic=(64, 32),
        init_std=0.25,
        gamma=0.9,
        lam=0.85,
        epochs=1,
        mini_batches=4,
        entropy=(0.002, 0.0),
        clip_reward=True,
    )


@configclass
class FalconRunnerCfg(RunnerCfg):
    experiment_name: str = "controller"
    num_steps_per_env: int = 16
    max_iterations: int = FalconAlgorithmCfg().iterations
    algorithm: FalconAlgorithmCfg = FalconAlgorithmCfg()
