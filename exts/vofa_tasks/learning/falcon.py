"""FALCON's learner: two agents that act in the same episodes, each with its own reward, critic and update."""

from __future__ import annotations

from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

from vofa_tasks.learning import mirror
from vofa_tasks.learning.learner import Learner
from vofa_tasks.learning.ppo import Agent


class Falcon(Learner):
    stage = "controller"

    def __init__(self, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> None:
        super().__init__(obs, env, cfg, device)
        actions = {"upper": mirror.UPPER, "lower": mirror.part(mirror.JOINTS, 10, 23)}
        self.agents = {
            name: Agent(obs, self, cfg["algorithm"][name], actions[name], cfg["num_steps_per_env"]) for name in actions
        }
        for name in ("lower", "upper"):
            self.modules[name], self.optimisers[name] = self.agents[name].networks, self.agents[name].optimizer

    def act(self, obs: TensorDict) -> Tensor:
        return torch.cat([agent.act(obs) for agent in self.agents.values()], 1)

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        for agent, reward in zip(self.agents.values(), extras["agent_rewards"].to(self.device).T, strict=True):
            agent.process_env_step(obs, reward, dones, extras)

    def compute_returns(self, obs: TensorDict) -> None:
        for agent in self.agents.values():
            agent.compute_returns(obs)

    def learn(self) -> dict[str, float]:
        losses = {name: agent.learn(self.progress) for name, agent in self.agents.items()}
        return {f"{name}_{kind}": loss for name in losses for kind, loss in losses[name].items()}

    def get_policy(self) -> torch.nn.Module:
        return self.agents["lower"].actor

    def policy(self) -> dict[str, dict[str, Any]]:
        return {name: agent.network() for name, agent in self.agents.items()}
