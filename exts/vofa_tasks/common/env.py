"""The environment class of all three tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from isaaclab.envs import ManagerBasedRLEnv

from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.common.noise import Noise
from vofa_tasks.common.robot import BodyIds, RobotState, as_slice
from vofa_tasks.learning import mirror

if TYPE_CHECKING:
    from vofa_tasks.common.env_cfg import VofaEnvCfg


class VofaEnv(ManagerBasedRLEnv):
    """A manager-based environment that also tells the learners what they need to know about its terms."""

    cfg: VofaEnvCfg

    def __init__(
        self, cfg: VofaEnvCfg, render_mode: str | None = None, robot_spec: RobotSpec | None = None, **kwargs: Any
    ) -> None:
        self._robot: tuple[int, RobotState] | None = None
        self._joint_ids: dict[tuple[str, ...], slice] = {}
        self.resets = 0
        self.decision_period = 1
        """A learner that looks only at every n-th step says so here, and the terms in ``decisions`` skip the others."""
        self.recipe_position = 0.0
        """How far the learner is through its recipe: from 0 to 1, and beyond in a last phase."""
        self.observation_cache: dict[Any, tuple[Any, torch.Tensor]] = {}
        self.parents = cfg.parents()
        """The earlier stages that this task runs on."""
        self.controller_spec = cfg.controller_spec(self.parents)
        self.record = cfg.record()
        """What checkpoints must remember about the task."""
        self.robot_spec = robot_spec or cfg.robot_spec(self.controller_spec)
        """The robot that is simulated."""
        self.body_ids = BodyIds.of(self.robot_spec)
        cfg.finalize(self.controller_spec, self.robot_spec)
        super().__init__(cfg, render_mode, **kwargs)
        agents = [self.reward_manager.get_term_cfg(name) for name in self.reward_manager.active_terms]
        upper = torch.tensor([float(getattr(term, "agent", "") == "upper") for term in agents], device=self.device)
        self._agent_of_term = torch.stack([upper, 1 - upper], 1) * self.step_dt

    def load_managers(self) -> None:
        self.zero_reward = torch.zeros(self.num_envs, device=self.device)
        self.no_termination = self.zero_reward.bool()
        seed = torch.initial_seed() if self.cfg.seed is None else self.cfg.seed
        self.noise = Noise(seed, self.num_envs, self.device)
        super().load_managers()

    @property
    def robot(self) -> RobotState:
        """The robot as it is now."""
        if self._robot is None or self._robot[0] != self._sim_step_counter:
            self._robot = (self._sim_step_counter, RobotState(self))
        return self._robot[1]

    @property
    def state_version(self) -> tuple[int, int]:
        """Changes whenever the scene has. Terms with a history use it to step once, however often read."""
        return self.common_step_counter, self.resets

    @property
    def drive(self) -> Any:
        """The action term that drives the joints."""
        return self.action_manager.get_term("drive")

    def joint_ids(self, *groups: str) -> slice:
        """The joints of these groups of the robot's spec, for indexing."""
        if groups not in self._joint_ids:
            self._joint_ids[groups] = as_slice(self.robot_spec.joint_ids(*groups))
        return self._joint_ids[groups]

    @property
    def may_reset(self) -> bool:
        """Whether episodes may end in this step. See ``VofaEnvCfg.reset_interval``."""
        return self.common_step_counter % self.cfg.reset_interval == 0

    def mask(self, env_ids: torch.Tensor | slice) -> torch.Tensor:
        """True for the given environments, (num_envs, 1)."""
        mask = torch.zeros(self.num_envs, 1, dtype=torch.bool, device=self.device)
        mask[env_ids] = True
        return mask

    def step(self, action: torch.Tensor) -> Any:
        self.noise.begin(self.common_step_counter, self.resets)
        observations, reward, terminated, timed_out, extras = super().step(action)
        # A world that diverged has been reset by now, but its last reward is NaN.
        reward.nan_to_num_(0.0, 0.0, 0.0)
        extras["agent_rewards"] = (self.reward_manager._step_reward @ self._agent_of_term).nan_to_num_(0.0, 0.0, 0.0)
        return observations, reward, terminated, timed_out, extras

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        self.noise.begin(self.common_step_counter, -self.resets - 1)
        super()._reset_idx(env_ids)
        self._robot = None
        self.resets += 1

    def mirror(self, group: str) -> mirror.Mirror:
        """The left-right mirror of an observation group, from its terms' configs."""
        terms = self.observation_manager._group_obs_term_cfgs[group]
        return mirror.join(*(term.mirror or term.func.mirror for term in terms))

    def layout(self, group: str) -> dict[str, int]:
        """The terms of an observation group and their sizes, in order."""
        manager = self.observation_manager
        shapes = manager.group_obs_term_dim[group]
        return {name: int(shape[-1]) for name, shape in zip(manager.active_terms[group], shapes, strict=True)}

    def curricula(self) -> dict[str, torch.Tensor]:
        """The live state of each curriculum term that has one, for checkpoints to save and restore in place."""
        manager = self.curriculum_manager
        terms = zip(manager.active_terms, manager._term_cfgs, strict=True)
        return {name: term.func.state for name, term in terms if hasattr(term.func, "state")}
