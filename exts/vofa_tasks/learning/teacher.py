"""The teacher's learner: clone a guide, then improve on it with PPO, deciding once every few control steps."""

from __future__ import annotations

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from torch.nn.functional import mse_loss

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning import mirror, networks
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.command import COMMAND_MIRROR
from vofa_tasks.learning.learner import Learner
from vofa_tasks.learning.ppo import Agent

_CLONE_UPDATES, _CLONE_BATCH, _CLONE_RATE = 120, 512, 2e-3


class Teacher(Learner):
    stage = "teacher"

    def __init__(self, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> None:
        super().__init__(obs, env, cfg, device)
        settings = cfg["algorithm"]
        self._hold, self._clone_iterations = settings["hold"], settings["clone_iterations"]
        decisions, remainder = divmod(cfg["num_steps_per_env"], self._hold)
        if remainder:
            raise UserError(f"agent.num_steps_per_env must be a multiple of agent.algorithm.hold, {self._hold}.")
        self.agent = Agent(obs, self, settings["ppo"], COMMAND_MIRROR, decisions)
        self.modules["teacher"], self.optimisers["teacher"] = self.agent.networks, self.agent.optimizer
        self._cloner = torch.optim.Adam(self.agent.networks.parameters(), _CLONE_RATE)
        self._seen: list[Tensor] = []
        self._labels: list[Tensor] = []
        self.env.decision_period = self._hold

    @property
    def cloning(self) -> bool:
        return self.iteration < self._clone_iterations

    @property
    def _deciding(self) -> bool:
        return self.env.common_step_counter % self._hold == 0

    def act(self, obs: TensorDict) -> Tensor:
        if self._deciding:
            self._action = self.agent.act(obs)
            self._reward = torch.zeros(len(obs), device=self.device)
            self._done, self._timed_out = (torch.zeros_like(self._reward, dtype=torch.bool) for _ in range(2))
            if self.cloning:
                self._seen.append(obs["policy"])
                self._labels.append(obs["guide"])
        return self._action

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        self._reward += rewards * ~self._done
        self._timed_out |= extras["time_outs"].to(self.device) & ~self._done
        self._done |= dones.bool()
        if self._deciding:
            self.agent.process_env_step(obs, self._reward, self._done, {"time_outs": self._timed_out})

    def compute_returns(self, obs: TensorDict) -> None:
        self.agent.compute_returns(obs)

    def learn(self) -> dict[str, float]:
        return self._clone() if self.cloning else self.agent.learn(self.progress)

    def _clone(self) -> dict[str, float]:
        """DAgger: the guide labels every state visited so far, while the critic learns the clone's latest returns."""
        agent, inputs = self.agent, self.env.mirror("policy")
        seen, labels = torch.cat(self._seen), torch.cat(self._labels)
        latest, returns = agent.storage.observations.flatten(0, 1), agent.storage.returns.flatten(0, 1)
        self._cloner.param_groups[0]["lr"] = _CLONE_RATE * (1.0 - 0.9 * self.iteration / self._clone_iterations)
        size = max(_CLONE_BATCH // self.ranks, 1)
        for _ in range(_CLONE_UPDATES):
            batch, recent = (torch.randint(len(rows), (size,), device=self.device) for rows in (seen, latest))
            actions = agent.actor.mlp(torch.cat([seen[batch], mirror.reflect(seen[batch], inputs)]))
            imitation = mse_loss(actions, torch.cat([labels[batch], mirror.reflect(labels[batch], COMMAND_MIRROR)]))
            value = mse_loss(agent.critic(latest[recent]), returns[recent])
            self.descend(self._cloner, imitation + value)
        agent.storage.clear()
        return {"imitation": imitation.item(), "value": value.item()}

    def _to_fine_tune(self, checkpoint: Checkpoint) -> dict[str, Tensor]:
        """On a controller with other ranges of head and arms, it starts out commanding the same angles."""
        weights = super()._to_fine_tune(checkpoint)
        before, now = networks.controller_spec(checkpoint).upper_range, self.env.controller_spec.upper_range
        factors = torch.tensor([1.0] * 3 + [old / new for old, new in zip(before, now, strict=True)], device="cpu")
        last = f"teacher.actor.mlp.{len(self.agent.actor.mlp) - 1}"
        weights[f"{last}.weight"] = weights[f"{last}.weight"] * factors.unsqueeze(1)
        weights[f"{last}.bias"] = weights[f"{last}.bias"] * factors
        return weights

    def get_policy(self) -> torch.nn.Module:
        return self.agent.actor

    def policy(self) -> dict[str, dict[str, Any]]:
        return {"teacher": self.agent.network()}
