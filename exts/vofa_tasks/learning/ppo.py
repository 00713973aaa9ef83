"""rsl_rl's PPO, set up for one agent of a VOFA task."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.extensions import Symmetry
from rsl_rl.models import MLPModel
from rsl_rl.modules import GaussianDistribution
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import Tensor, nn

from vofa_tasks.learning import mirror
from vofa_tasks.learning.machine import has_fast_bfloat16


class MirrorAugmentation(Symmetry):
    """Appends each batch's mirror image, and skips the extra forward pass that rsl_rl makes only to log."""

    def __init__(self, observations: dict[str, mirror.Mirror], actions: mirror.Mirror, dtype: torch.dtype) -> None:
        super().__init__(None, self._augment, use_data_augmentation=True)
        self._observations, self._actions, self._dtype = observations, actions, dtype
        self.augmented: dict[Tensor, tuple[TensorDict, Tensor]] = {}
        """By the batch's actions, for the later epochs of one update."""

    def _augment(self, env: None, obs: TensorDict, actions: Tensor) -> tuple[TensorDict, Tensor]:
        def doubled(values: Tensor, reflection: mirror.Mirror) -> Tensor:
            return torch.cat([values, mirror.reflect(values, reflection)])

        if actions not in self.augmented:
            groups = {name: doubled(obs[name], each).to(self._dtype) for name, each in self._observations.items()}
            self.augmented[actions] = TensorDict(groups, [2 * len(actions)]), doubled(actions, self._actions)
        return self.augmented[actions]

    def compute_loss(self, *_: object) -> Tensor:
        return torch.zeros(())


class Storage(RolloutStorage):
    def mini_batch_generator(self, num_mini_batches: int, num_epochs: int = 8) -> Iterator[RolloutStorage.Batch]:
        """rsl_rl gives every epoch the same batches, so they need to be gathered only once."""
        batches = list(super().mini_batch_generator(num_mini_batches, 1))
        return map(copy.copy, batches * num_epochs)


class Gaussian(GaussianDistribution):
    def __init__(self, output_dim: int, largest: float, **settings: Any) -> None:
        super().__init__(output_dim, **settings)
        self._largest = largest

    def update(self, mlp_output: Tensor) -> None:
        """A falling robot's outputs run far beyond any effect. Left so, they would swamp the KL that sets the step."""
        super().update(mlp_output.clamp(-self._largest, self._largest))

    def sample(self) -> Tensor:
        """PPO's update asks for a sample only to build the distribution, and drawing one is costly."""
        return self.mean if torch.is_grad_enabled() else super().sample()


class Agent(PPO):
    """An actor on the observation groups ``inputs`` and a critic on ``critic``. ``settings`` is a ``PpoCfg``'s dict."""

    def __init__(
        self,
        obs: TensorDict,
        learner: Any,
        settings: dict[str, Any],
        actions: mirror.Mirror,
        steps: int,
        inputs: tuple[str, ...] = ("policy",),
    ) -> None:
        self.settings, self._groups = settings, (*inputs, "critic")
        device, groups = learner.device, {"actor": list(inputs), "critic": ["critic"]}
        normalise = settings["normalise"]
        noise = {
            "class_name": Gaussian,
            "largest": learner.env.drive.io.largest_action,
            "init_std": torch.tensor(settings["init_std"]),
            "std_type": "log",
            "std_range": (settings["min_std"], 1.5),
        }
        actor = MLPModel(
            obs, groups, "actor", len(actions), settings["actor"], settings["activation"], normalise, noise
        )
        critic = MLPModel(obs, groups, "critic", 1, settings["critic"], settings["activation"], normalise)
        with torch.no_grad():
            actor.mlp[-1].weight.mul_(0.1)
            actor.mlp[-1].bias.zero_()
        super().__init__(
            actor,
            critic,
            Storage("rl", len(obs), steps, obs.select(*self._groups), [len(actions)], device),
            num_learning_epochs=settings["epochs"],
            num_mini_batches=settings["mini_batches"],
            gamma=settings["gamma"],
            lam=settings["lam"],
            use_clipped_value_loss=False,
            use_mixed_precision=has_fast_bfloat16(device),
            learning_rate=settings["learning_rate"],
            device=device,
            multi_gpu_cfg=learner.cfg.get("multi_gpu"),
        )
        self.networks = nn.ModuleDict({"actor": actor, "critic": critic})
        self.optimizer = torch.optim.AdamW(
            self.networks.parameters(), settings["learning_rate"], weight_decay=settings["weight_decay"], fused=True
        )
        if settings["symmetry"]:
            # The first layers would cast their inputs anyway, in every epoch.
            dtype = torch.bfloat16 if self.use_mixed_precision and not normalise else torch.float32
            mirrors = {name: learner.env.mirror(name) for name in self._groups}
            self.symmetry = MirrorAugmentation(mirrors, actions, dtype)

    def act(self, obs: TensorDict) -> Tensor:
        return super().act(obs.select(*self._groups))

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        super().process_env_step(
            obs, rewards.clamp(min=0.0) if self.settings["clip_reward"] else rewards, dones, extras
        )

    def learn(self, progress: float) -> dict[str, float]:
        """One update, with the step size and the entropy bonus that suit this point of training."""

        def scheduled(name: str) -> float:
            start, end = self.settings[name]
            return start + (end - start) * progress

        self.desired_kl, self.entropy_coef = scheduled("desired_kl"), scheduled("entropy")
        self.learning_rate = self.optimizer.param_groups[0]["lr"]
        losses = self.update()
        if self.symmetry:
            self.symmetry.augmented.clear()
        self.actor.distribution.log_std_param.data.clamp_(max=math.log(scheduled("max_std")))
        return losses

    def network(self) -> dict[str, Any]:
        """The actor's mean, as ``networks.mlp`` rebuilds it, with any normalisation folded into its first layer."""
        weights = dict(self.actor.mlp.state_dict())
        if self.settings["normalise"]:
            normaliser = self.actor.obs_normalizer
            weights["0.weight"] = weights["0.weight"] / (normaliser.std + normaliser.eps)
            weights["0.bias"] = weights["0.bias"] - weights["0.weight"] @ normaliser.mean
        return {"activation": self.settings["activation"], "weights": weights}
