"""FALCON's learner: two agents that act in the same episodes, each with its own reward, critic and update."""

from __future__ import annotations

import math
from typing import Any

import torch
from rsl_rl.modules import MLP
from tensordict import TensorDict
from torch import Tensor

from vofa_tasks.learning import mirror
from vofa_tasks.learning.checkpoint import Checkpoint
from vofa_tasks.learning.controller import Actors
from vofa_tasks.learning.learner import Learner
from vofa_tasks.learning.playable import Playable
from vofa_tasks.learning.ppo import Agent

_ESTIMATOR_RATE, _ESTIMATOR_BATCHES = 1.5e-3, 8
_SNAPSHOTS, _SNAPSHOT_SPACING = 6, 0.015
"""How many sets of weights the result is the mean of, and the share of the recipe from one to the next."""


class Falcon(Learner):
    """If the task has ``estimated`` observations, the lower agent gets a learnt estimate of them, never the truth.

    Velocity and hand force can be read from the history, and regression finds them far sooner than rewards do.
    """

    stage = "controller"

    def __init__(self, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> None:
        super().__init__(obs, env, cfg, device)
        settings, steps, robot = cfg["algorithm"], cfg["num_steps_per_env"], self.env.robot_spec
        inputs = tuple(group for group in ("policy", "estimated") if group in obs)
        self.agents = {
            "upper": Agent(obs, self, settings["upper"], mirror.upper_body(robot), steps),
            "lower": Agent(obs, self, settings["lower"], mirror.lower_body(robot), steps, inputs),
        }
        for name in ("lower", "upper"):
            self.modules[name], self.optimisers[name] = self.agents[name].networks, self.agents[name].optimizer
        self._truths: list[Tensor] = []
        self._snapshots: list[dict[str, Tensor]] = []
        self.estimator = None
        if "estimated" in obs:
            sizes = (obs["policy"].shape[1], obs["estimated"].shape[1], settings["estimator"])
            self.estimator = self.modules["estimator"] = MLP(*sizes, "gelu").to(device)
            self.optimisers["estimator"] = torch.optim.Adam(self.estimator.parameters(), fused=True)

    def act(self, obs: TensorDict) -> Tensor:
        if self.estimator is not None:
            self._truths.append(obs["estimated"])
            obs = obs.copy().set("estimated", self.estimator(obs["policy"]))
        return torch.cat([agent.act(obs) for agent in self.agents.values()], 1)

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        for agent, reward in zip(self.agents.values(), extras["agent_rewards"].to(self.device).T, strict=True):
            agent.process_env_step(obs, reward, dones, extras)

    def compute_returns(self, obs: TensorDict) -> None:
        for agent in self.agents.values():
            agent.compute_returns(obs)

    def learn(self) -> dict[str, float]:
        losses = {} if self.estimator is None else {"estimator": self._fit(self.estimator)}
        for name, agent in self.agents.items():
            losses |= {f"{name}_{kind}": loss for kind, loss in agent.learn(self.progress).items()}
        return losses

    def update(self) -> dict[str, float]:
        """The recipe ends on the mean of its last weights, since how far the robot leans wanders with every update."""
        losses, last = super().update(), self.cfg["algorithm"]["iterations"]
        period = math.ceil(last * _SNAPSHOT_SPACING)
        if (
            last - self.iteration in range(0, _SNAPSHOTS * period, period)
            and self.cfg["algorithm"]["average_snapshots"]
        ):
            self._snapshots.append({name: value.clone() for name, value in self.modules.state_dict().items()})
            if self.iteration == last:
                taken, self._snapshots = self._snapshots, []
                mean = {name: sum(each[name].cpu() for each in taken) / len(taken) for name in taken[0]}
                self.modules.load_state_dict(mean)
        return losses

    def save(self) -> Checkpoint:
        checkpoint = super().save()
        checkpoint["training"]["snapshots"] = list(self._snapshots)
        return checkpoint

    def load(self, checkpoint: Checkpoint, load_cfg: dict[str, bool] | None, strict: bool) -> bool:
        resumed = super().load(checkpoint, load_cfg, strict)
        self._snapshots = list(checkpoint["training"].get("snapshots", [])) if resumed else []
        return resumed

    def _fit(self, estimator: MLP) -> float:
        inputs, truths = self.agents["lower"].storage.observations["policy"].flatten(0, 1), torch.cat(self._truths)
        self._truths.clear()
        optimiser = self.optimisers["estimator"]
        optimiser.param_groups[0]["lr"] = _ESTIMATOR_RATE * (1.0 - 0.95 * self.progress)
        for i, batch in enumerate(torch.randperm(len(inputs), device=self.device).chunk(_ESTIMATOR_BATCHES)):
            seen, truth = inputs[batch], truths[batch]
            if i % 2:
                seen = mirror.reflect(seen, self.env.mirror("policy"))
                truth = mirror.reflect(truth, self.env.mirror("estimated"))
            loss = torch.nn.functional.huber_loss(estimator(seen), truth)
            self.descend(optimiser, loss)
        return loss.item()

    def get_policy(self) -> torch.nn.Module:
        upper, lower = (agent.actor for agent in self.agents.values())
        example = {"policy": self.agents["lower"].storage.observations["policy"][0]}
        std = lower.distribution.log_std_param.detach().exp()
        return Playable(Actors(upper.mlp, lower.mlp, self.estimator), example, std)

    def policy(self) -> dict[str, dict[str, Any]]:
        networks = {name: agent.network() for name, agent in self.agents.items()}
        if self.estimator is not None:
            networks["estimator"] = {"activation": "gelu", "weights": self.estimator.state_dict()}
        return networks
