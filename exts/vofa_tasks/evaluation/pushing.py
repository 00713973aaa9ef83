"""Runs the episodes of one scenario in Isaac Lab, and judges them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from vofa_sim2real.core import success, t1
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.evaluation.motion import MotionMeter
from vofa_tasks.evaluation.results import EpisodeResult, describe
from vofa_tasks.learning import networks
from vofa_tasks.push.mdp.rewards import view_angle

if TYPE_CHECKING:
    from vofa_tasks.evaluation.policies import Actor, Policy
    from vofa_tasks.teacher.env import PushEnv

BATCH = 1000
"""The most episodes that run side by side."""
_ON_ITS_SIDE = math.cos(math.radians(80.0))
_PATH_PERIOD = t1.CONTROL_HZ // 2
_UNSEEN_STEPS = 2 * t1.CONTROL_HZ

Watcher = Callable[["PushEnv", "Actor", Tensor], None]
"""Called after each step with the environment, the actor, and which episodes were running in it."""


def without_resets(cfg: Any, count: int, seed: int) -> Any:
    """Give each environment one episode. With no resets, no episode's random numbers depend on how another goes."""
    cfg.scene.num_envs, cfg.seed = count, seed
    cfg.terminations, cfg.rewards, cfg.curriculum = {}, {}, None
    MotionMeter.configure(cfg)
    return cfg


def step_only(env: Any, running: Tensor) -> None:
    """Spare the solver the episodes that are over, where it can."""
    solver: Any = getattr(env.sim.physics_manager, "_solver", None)
    if hasattr(solver, "active"):
        solver.active[:] = running.numpy()


class Judge:
    """Applies the success rule to each environment's episode, and says why a failure failed."""

    def __init__(self, env: PushEnv, running: Tensor) -> None:
        self.running, self._env, self._motion = running, env, MotionMeter(env)
        self._touched, self._bumped = torch.zeros_like(running), torch.zeros_like(running)
        self._unseen, self._walked = (torch.zeros(env.num_envs, device=env.device) for _ in range(2))
        self._paths = [self._places()]

    def _places(self) -> Tensor:
        origin = self._env.scene.env_origins[:, :2]
        return torch.cat([self._env.robot.pos_w[:, :2] - origin, self._env.box.pose_w[:, :2] - origin], 1)

    def step(self) -> dict[int, dict[str, Any]]:
        """The episodes that have just ended, by environment, as fields of ``EpisodeResult``."""
        env = self._env
        hands, body = env.box.touches
        self._touched |= hands | body
        self._bumped |= body
        self._motion.update(self.running)
        if env.common_step_counter % _PATH_PERIOD == 0:
            self._paths.append(self._places())
            self._walked += (self._paths[-1] - self._paths[-2])[:, :2].norm(dim=1)
            unseen = view_angle(env) > env.episodes["camera_fov"][:, 0] / 2
            self._unseen = (self._unseen + _PATH_PERIOD) * unseen
        fallen = success.has_fallen(env.robot.pos_w[:, 2], env.robot.rot_w[:, 2, 2])
        crashed = torch.zeros_like(fallen)
        if "room_contacts" in env.scene.sensors:
            crashed = env.scene["room_contacts"].data.net_forces_w.torch.flatten(1).any(1)
        over = fallen | crashed | env.goal.finished | env.goal.late | ~(env.box.rot_w[:, 2, 2] > _ON_ITS_SIDE)
        ended, self.running = (over & self.running).nonzero()[:, 0].tolist(), self.running & ~over
        return {i: self._verdict(i, bool(fallen[i]), bool(crashed[i])) for i in ended}

    def _verdict(self, i: int, fallen: bool, crashed: bool) -> dict[str, Any]:
        env, places = self._env, self._places()[i]
        time, measures = env.common_step_counter * env.step_dt, self._motion.measures(i)
        if not places.isfinite().all():
            outcome, cause = "other", "diverged"
        elif fallen:
            outcome, cause = "fall_after_contact" if self._touched[i] else "fall_before_contact", "fall"
        elif crashed:
            outcome, cause = "other", "hit obstacle"
        elif env.goal.finished[i]:
            outcome, cause, measures["time_to_goal"] = "success", "arrived", time
        elif not success.is_upright(env.box.rot_w[i, 2, 2]):
            outcome, cause = "other", "box tipped"
        else:
            outcome, cause = "other", "box lost from view" if self._unseen[i] >= _UNSEEN_STEPS else "time-out"
        measures["body_touched_box"] = float(self._bumped[i])
        reckoning = getattr(env, "dead_reckoning", None)
        if reckoning is not None and cause != "diverged":
            error = (torch.view_as_real(reckoning.position[i]) - places[:2]).norm()
            measures["drift_per_metre"] = float(error / self._walked[i].clamp(min=0.1))
        paths = torch.stack([*(row[i] for row in self._paths), places]).nan_to_num().tolist()
        return {"outcome": outcome, "cause": cause, "time": round(time, 2), "measures": measures, "paths": paths}


def run_batch(
    policy: Policy,
    episodes: Sequence[Episode],
    seed: int,
    overrides: Sequence[str] = (),
    launcher_args: dict[str, Any] | None = None,
    only: int | None = None,
    watch: Watcher | None = None,
) -> dict[int, dict[str, Any]]:
    """Run episodes side by side. With ``only``, that one runs exactly as it would among the others."""
    cfg = without_resets(policy.env_cfg(overrides), len(episodes), seed)
    extra = {}
    if policy.stage == "student" and episodes[0].goal_source == "odometry":
        extra["odometer"] = networks.odometer(policy.checkpoint)
    verdicts: dict[int, dict[str, Any]] = {}
    with policy.running(cfg, None, launcher_args, quiet=True, episodes=episodes, **extra) as (env, act):
        obs, _ = env.reset()
        index = torch.arange(env.num_envs, device=env.device)
        judge = Judge(env, index >= 0 if only is None else index == only)
        while (running := judge.running).any():
            step_only(env, running)
            obs, *_ = env.step(act(obs))
            verdicts |= judge.step()
            if watch is not None:
                watch(env, act, running)
    return verdicts


def run_cell(
    policy: Policy, scenario: Scenario, count: int, seed: int, only: int | None = None, **options: Any
) -> list[EpisodeResult]:
    """Every one of ``count`` episodes, or ``only`` the one with that index. ``options`` are ``run_batch``'s."""
    results = []
    for first in range(0, count, BATCH):
        indices = range(first, min(first + BATCH, count))
        if only is None or only in indices:
            episodes = [draw(scenario, episode_rng(seed, scenario.name, index)) for index in indices]
            batch_seed = int(episode_rng(seed, f"{scenario.name} noise", first).integers(2**31))
            verdicts = run_batch(policy, episodes, batch_seed, only=None if only is None else only - first, **options)
            for i, verdict in sorted(verdicts.items()):
                results.append(EpisodeResult(scenario.name, first + i, scene=describe(episodes[i]), **verdict))
    return results
