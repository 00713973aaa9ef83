"""What rsl_rl's runner asks of an algorithm, beyond acting and learning, written once for all three stages."""

from __future__ import annotations

import time
from typing import Any, ClassVar

import torch
from rsl_rl.utils import reduce_gradients_in_buckets
from tensordict import TensorDict
from torch import nn

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning import checkpoint as checkpoints


class Learner:
    """Subclasses fill ``modules`` and ``optimisers``, and supply ``act``, ``process_env_step`` and ``learn``."""

    stage: ClassVar[str]

    def __init__(self, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> None:
        self.env, self.cfg, self.device = env.unwrapped, cfg, device
        self.modules = nn.ModuleDict()
        self.optimisers: dict[str, torch.optim.Optimizer] = {}
        self.ranks: int = cfg["multi_gpu"]["world_size"] if cfg.get("multi_gpu") else 1
        self.iteration, self.steps, self.seconds = 0, 0, 0.0
        self._last_phase: float = cfg["algorithm"].get("last_phase", 0.0)
        self._clock = time.monotonic()

    @classmethod
    def construct_algorithm(cls, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> Learner:
        return cls(obs, env, cfg, device)

    @property
    def recipe_position(self) -> float:
        """From 0 to 1 over the recipe's iterations, however many runs they take, and beyond 1 in its last phase."""
        return min(self.iteration / self.cfg["algorithm"]["iterations"], 1.0) * (1.0 + self._last_phase)

    @property
    def progress(self) -> float:
        """Where the schedules are. They run from 0 to 1, and then through their second half again for a last phase."""
        beyond = self.recipe_position - 1.0
        return self.recipe_position if beyond <= 0.0 else 0.5 + 0.5 * beyond / self._last_phase

    def _reach(self, iteration: int) -> None:
        self.iteration = iteration
        self.env.recipe_position = self.recipe_position

    @property
    def learning_rate(self) -> float:
        return next(iter(self.optimisers.values())).param_groups[0]["lr"]

    def act(self, obs: TensorDict) -> torch.Tensor:
        raise NotImplementedError

    def process_env_step(
        self, obs: TensorDict, rewards: torch.Tensor, dones: torch.Tensor, extras: dict[str, Any]
    ) -> None:
        pass

    def get_policy(self) -> Any:
        """The policy as rsl_rl's runner plays and exports it."""
        raise NotImplementedError

    def learn(self) -> dict[str, float]:
        raise NotImplementedError

    def policy(self) -> dict[str, dict[str, Any]]:
        """The checkpoint's ``policy`` entry."""
        raise NotImplementedError

    def compute_returns(self, obs: TensorDict) -> None:
        pass

    def update(self) -> dict[str, float]:
        losses = self.learn()
        if self.ranks > 1:
            with torch.inference_mode():
                for state in self.env.curricula().values():
                    torch.distributed.all_reduce(state.div_(self.ranks))
        self._reach(self.iteration + 1)
        self.steps += self.cfg["num_steps_per_env"] * self.env.num_envs * self.ranks
        now = time.monotonic()
        self.seconds, self._clock = self.seconds + now - self._clock, now
        return losses

    def descend(self, optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        """One gradient step, averaged over the ranks."""
        optimiser.zero_grad()
        loss.backward()
        if self.ranks > 1:
            reduce_gradients_in_buckets(optimiser.param_groups[0]["params"], self.ranks, 25)
        optimiser.step()

    def train_mode(self) -> None:
        self.modules.train()

    def eval_mode(self) -> None:
        self.modules.eval()

    def broadcast_parameters(self) -> None:
        for tensor in self.modules.state_dict().values():
            torch.distributed.broadcast(tensor, src=0)

    def save(self) -> checkpoints.Checkpoint:
        training = {
            "iteration": self.iteration,
            "modules": self.modules.state_dict(),
            "optimisers": {name: optimiser.state_dict() for name, optimiser in self.optimisers.items()},
            "curricula": {name: state.clone() for name, state in self.env.curricula().items()},
        }
        task = checkpoints.describe_task(self.stage, self.env, self.cfg["seed"], self.steps, self.seconds)
        return {**task, "policy": self.policy(), "training": training}

    def _to_fine_tune(self, checkpoint: checkpoints.Checkpoint) -> dict[str, torch.Tensor]:
        """Exploration starts again, and the inputs that a critic has gained start with no weight."""
        weights = dict(checkpoint["training"]["modules"])
        for name, own in self.modules.state_dict().items():
            if name.endswith("log_std_param"):
                weights[name] = own
            elif name.endswith("critic.mlp.0.weight") and name in weights:
                weights[name] = nn.functional.pad(weights[name], (0, max(own.shape[1] - weights[name].shape[1], 0)))
        return weights

    def load(self, checkpoint: checkpoints.Checkpoint, load_cfg: dict[str, bool] | None, strict: bool) -> bool:
        """Resume. With ``load_cfg={"iteration": False}``, fine-tune: schedules start again, on any earlier stages."""
        wanted = load_cfg or {}
        if checkpoint.get("stage") != self.stage or "training" not in checkpoint:
            raise UserError(f"This checkpoint is not a {self.stage}'s from rsl_rl; give one made by this task.")
        training, record = checkpoint["training"], checkpoint["record"]
        resuming = wanted.get("iteration", True)
        try:
            self.modules.load_state_dict(training["modules"] if resuming else self._to_fine_tune(checkpoint))
        except (RuntimeError, KeyError) as error:
            raise UserError(
                f"This {self.stage}'s networks do not fit the task; give the presets and overrides that it was "
                f"trained with (its recipe is '{record['recipe']}')."
            ) from error
        for name, state in self.env.curricula().items():
            saved = training["curricula"].get(name, state)
            # A level kept for each environment carries over as its mean when their number changes.
            state.copy_(saved if saved.shape == state.shape else saved.mean())
        self.steps, self.seconds = record["steps"], record["seconds"]
        if not resuming:
            return False
        checkpoints.require_same_specs(checkpoint, self.env.record)
        for parent in self.env.parents.values():
            checkpoints.require_parent(checkpoint, parent)
        if wanted.get("optimizer", True):
            for name, state in training["optimisers"].items():
                self.optimisers[name].load_state_dict(state)
        self._reach(training["iteration"])
        return True
