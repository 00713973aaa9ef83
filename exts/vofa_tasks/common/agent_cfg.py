"""Learner configuration that the tasks share."""

from __future__ import annotations

from isaaclab_rl.rsl_rl import RslRlBaseRunnerCfg

from vofa_tasks.common.config import configclass
from vofa_tasks.physics.presets import by_device


@configclass
class PpoCfg:
    """One actor, its critic, and their PPO update. Pairs of numbers go from the start of training to its end."""

    actor: tuple[int, ...] = (256, 128, 64)
    critic: tuple[int, ...] = (256, 128, 64)
    activation: str = "gelu"
    """GELU is vectorised on every CPU; ELU took 40 times as long on one with AVX-512."""
    init_std: float | tuple[float, ...] = 0.5
    min_std: float = 0.05
    max_std: tuple[float, float] = (1.5, 1.5)
    """A ceiling on the exploration noise. Lowering it keeps a policy from relying on noise that it will not have."""
    gamma: float = 0.98
    lam: float = 0.95
    epochs: int = 3
    mini_batches: int = 6
    learning_rate: float = 1e-3
    desired_kl: tuple[float, float] = (0.02, 0.006)
    entropy: tuple[float, float] = (0.004, 0.0)
    symmetry: bool = True
    """Also learn from the left-right mirror image of every sample."""
    normalise: bool = False
    """Learn a running normalisation of the inputs. The defaults have fixed scales, which keep them symmetric."""
    weight_decay: float = 0.0
    clip_reward: bool = False
    """Clip each step's reward at zero, so that ending the episode never pays."""


@configclass
class RunnerCfg(RslRlBaseRunnerCfg):
    class_name: str = "OnPolicyRunner"
    device: str = by_device(cpu="cpu", gpu="cuda:0")
    empirical_normalization: bool = False
    obs_groups: dict[str, list[str]] = {}
    check_for_nan: bool = False
    """The ``diverged`` termination resets such environments before they are observed."""
    save_interval: int = 100
