"""What ``presets=paper`` chooses between for the controller."""

from dataclasses import replace

from isaaclab.utils import configclass
from isaaclab_tasks.utils import PresetCfg

from vofa_tasks.common.agent_cfg import PpoCfg
from vofa_tasks.falcon.agents.rsl_rl_cfg import FalconAlgorithmCfg, FalconRunnerCfg
from vofa_tasks.falcon.env_cfg import FalconEnvCfg
from vofa_tasks.falcon.published.env_cfg import PublishedFalconEnvCfg

_PPO = PpoCfg(
    actor=(512, 256, 128),
    critic=(512, 256, 128),
    activation="elu",
    gamma=0.99,
    epochs=5,
    mini_batches=4,
    learning_rate=1e-4,
    desired_kl=(0.01, 0.01),
    entropy=(0.01, 0.01),
    weight_decay=0.01,
    symmetry=False,
)


@configclass
class EnvPresets(PresetCfg):
    default: FalconEnvCfg = FalconEnvCfg()
    paper: FalconEnvCfg = PublishedFalconEnvCfg()


@configclass
class AgentPresets(PresetCfg):
    default: FalconRunnerCfg = FalconRunnerCfg()
    paper: FalconRunnerCfg = FalconRunnerCfg(
        num_steps_per_env=24,
        max_iterations=10_000,
        algorithm=FalconAlgorithmCfg(
            iterations=10_000,
            average_snapshots=False,
            lower=replace(_PPO, init_std=0.8),
            upper=replace(_PPO, init_std=0.6),
        ),
    )
