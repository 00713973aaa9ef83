"""A trained policy of any stage, with the environment that it runs in."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario, outside
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.learning.dagger import StudentPolicy
from vofa_tasks.learning.stages import STAGES

Actor = Callable[[dict[str, torch.Tensor]], torch.Tensor]


@dataclass(frozen=True)
class Policy:
    """``source`` is a checkpoint's path, or a stage's name for the shipped one."""

    source: str
    checkpoint: checkpoints.Checkpoint
    task: str | None = None
    """The user's own task that it was trained on, if its inputs are not VOFA's."""

    @property
    def stage(self) -> str:
        return self.checkpoint["stage"]

    @property
    def hash(self) -> str:
        return checkpoints.policy_hash(self.checkpoint)

    @property
    def trained_on(self) -> list[Scenario]:
        return [Scenario.model_validate(item) for item in self.checkpoint["record"].get("trained_on", ())]

    def outside(self, scenario: Scenario) -> list[str]:
        """One sentence for each way in which a scenario lies outside its training."""
        return outside(scenario, self.trained_on, networks.robot(self.checkpoint))

    def ancestor(self, stage: str) -> Policy:
        """The policy of this stage or of an earlier one that it was trained on."""
        return Policy(self.source, checkpoints.lineage(self.checkpoint)[stage])

    def actor(self, device: str = "cpu") -> Actor:
        """A function from an environment's observations to the policy's mean action."""
        if self.stage == "student":
            return StudentPolicy(networks.student(self.checkpoint)).to(device)
        teacher = self.checkpoint["policy"].get("teacher")
        network = (networks.mlp(teacher) if teacher else networks.actors(self.checkpoint)).to(device)
        return lambda obs: network(obs["policy"])

    def env_cfg(self, overrides: Sequence[str] = (), task: str | None = None) -> Any:
        """The task as it is played and evaluated: 5 ms physics, every collision shape, this policy's own parents."""
        from vofa_tasks.common.launch import resolve

        task = task or self.task
        cfg, _ = resolve(task or STAGES[self.stage].task, overrides, play=True)
        if parent := STAGES[self.stage].parent:
            setattr(cfg, parent, self.source)
        cfg.adopt(self.checkpoint)
        for group in list(vars(cfg.observations)):
            if group not in ("policy", "depth"):
                setattr(cfg.observations, group, None)
        return cfg

    @contextlib.contextmanager
    def running(
        self, cfg: Any, task: str | None = None, launcher_args: dict[str, Any] | None = None, **kwargs: Any
    ) -> Iterator[tuple[Any, Actor]]:
        """The environment of ``cfg``, and the actor for it."""
        from vofa_tasks.common.launch import open_env

        task = task or self.task or STAGES[self.stage].task
        with open_env(task, cfg, launcher_args, **kwargs) as env, torch.inference_mode():
            if env.layout("policy") != self.checkpoint["record"]["layout"]:
                raise UserError(
                    f"{self.source} takes the inputs {self.checkpoint['record']['layout']} but the task gives "
                    f"{env.layout('policy')}; give the --task and presets that it was trained with."
                )
            checkpoints.require_same_specs(self.checkpoint, env.record)
            if self.stage == "controller":
                controller = networks.controller(self.checkpoint, env.drive.io)
                yield env, lambda obs: controller.act(obs["policy"])
            else:
                yield env, self.actor(env.device)


def load_policy(source: str | Path = "student", stage: str | None = None, task: str | None = None) -> Policy:
    """Load a checkpoint, or a shipped policy by its stage's name. ``stage`` is the kind that is expected."""
    return Policy(str(source), checkpoints.load(source, stage), task)
