"""The teacher's learner: clone a guide, then improve on it with PPO, deciding once every few control steps."""

from __future__ import annotations

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from torch.nn.functional import mse_loss

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning import mirror
from vofa_tasks.learning.command import COMMAND_MIRROR
from vofa_tasks.learning.learner import Learner
from vofa_tasks.learning.ppo import Agent

_CLONE_EPOCHS, _CLONE_BATCHES, _CLONE_RATE = 6, 20, 2e-3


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
        self._labels: list[Tensor] = []
        self._step = 0

    @property
    def cloning(self) -> bool:
        return self.iteration < self._clone_iterations

    def act(self, obs: TensorDict) -> Tensor:
        if self._step % self._hold == 0:
            self._action = self.agent.act(obs)
            self._reward = torch.zeros(len(obs), device=self.device)
            self._done, self._timed_out = (torch.zeros_like(self._reward, dtype=torch.bool) for _ in range(2))
            if self.cloning:
                self._labels.append(obs["guide"])
        return self._action

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        self._reward += rewards * ~self._done
        self._timed_out |= extras["time_outs"].to(self.device) & ~self._done
        self._done |= dones.bool()
        self._step += 1
        if self._step % self._hold == 0:
            self.agent.process_env_step(obs, self._reward, self._done, {"time_outs": self._timed_out})

    def compute_returns(self, obs: TensorDict) -> None:
        self.agent.compute_returns(obs)

    def learn(self) -> dict[str, float]:
        return self._clone() if self.cloning else self.agent.learn(self.progress)

    def _clone(self) -> dict[str, float]:
        """DAgger: the guide labels the states that the clone visited, while the critic learns the clone's returns."""
        agent = self.agent
        obs, labels = agent.storage.observations.flatten(0, 1), torch.cat(self._labels)
        returns, inputs = agent.storage.returns.flatten(0, 1), self.env.mirror("policy")
        self._cloner.param_groups[0]["lr"] = _CLONE_RATE * (1.0 - 0.9 * self.iteration / self._clone_iterations)
        for _ in range(_CLONE_EPOCHS):
            for batch in torch.randperm(len(obs), device=self.device).tensor_split(min(_CLONE_BATCHES, len(obs))):
                seen, wanted = obs["policy"][batch], labels[batch]
                actions = agent.actor.mlp(torch.cat([seen, mirror.reflect(seen, inputs)]))
                imitation = mse_loss(actions, torch.cat([wanted, mirror.reflect(wanted, COMMAND_MIRROR)]))
                value = mse_loss(agent.critic(obs[batch]), returns[batch])
                self.descend(self._cloner, imitation + value)
        agent.storage.clear()
        self._labels.clear()
        return {"imitation": imitation.item(), "value": value.item()}

    def get_policy(self) -> torch.nn.Module:
        return self.agent.actor

    def policy(self) -> dict[str, dict[str, Any]]:
        return {"teacher": self.agent.network()}
