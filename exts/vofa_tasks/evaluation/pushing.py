"""Runs the episodes of one scenario in Isaac Lab, and judges them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from vofa_sim2real.core import judge, t1
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.judge import Cause
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.common.progress import Report, part, unreported
from vofa_tasks.evaluation.batches import BATCH, batch_seed, padded, step_only, without_resets
from vofa_tasks.evaluation.filming import BatchFilm
from vofa_tasks.evaluation.motion import MotionMeter
from vofa_tasks.evaluation.results import EpisodeResult, describe
from vofa_tasks.learning import networks
from vofa_tasks.push.mdp.rewards import view_angle

if TYPE_CHECKING:
    from vofa_tasks.evaluation.policies import Actor, Policy
    from vofa_tasks.push.env import BoxEnv

_PATH_PERIOD = t1.CONTROL_HZ // 2
_UNSEEN_STEPS = 2 * t1.CONTROL_HZ
_USUAL_SECONDS_PER_GOAL = 15.0

Watcher = Callable[["BoxEnv", "Actor", Tensor], None]
"""Called after each step with the environment, the actor, and which episodes were running in it."""


class Referee:
    """Asks the judge about each environment's episode, and takes its measures."""

    def __init__(self, env: BoxEnv, running: Tensor) -> None:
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
            unseen = view_angle(env) > env.episodes["sensor_fov"][:, 0] / 2
            self._unseen = (self._unseen + _PATH_PERIOD) * unseen
        robot, box, goal = env.robot, env.box, env.goal
        trunk = (robot.pos_w[:, 2], robot.rot_w[:, 2, 2])
        causes = judge.push_cause(*trunk, box.rot_w[:, 2, 2], box.hit_obstacle, goal.finished, goal.late)
        ended = ((causes > 0) & self.running).nonzero()[:, 0].tolist()
        self.running = self.running & (causes == 0)
        return {i: self._verdict(i, Cause(int(causes[i]))) for i in ended}

    def _verdict(self, i: int, ending: Cause) -> dict[str, Any]:
        env, places = self._env, self._places()[i]
        time, measures = env.common_step_counter * env.step_dt, self._motion.measures(i)
        outcome, cause = ending.result(bool(self._touched[i])), ending.label
        if ending is Cause.ARRIVED:
            measures |= {"time_to_goal": time, "final_distance": float(env.box.goal_distance[i])}
        elif ending is Cause.TIME_OUT and self._unseen[i] >= _UNSEEN_STEPS:
            cause = "box lost from view"
        measures["body_touched_box"] = float(self._bumped[i])
        reckoning = getattr(env, "dead_reckoning", None)
        if reckoning is not None and ending is not Cause.DIVERGED:
            error = (torch.view_as_real(reckoning.position[i]) - places[:2]).norm()
            measures["drift_per_metre"] = float(error / self._walked[i].clamp(min=0.1))
        paths = torch.stack([*(row[i] for row in self._paths), places]).nan_to_num().tolist()
        return {"outcome": outcome, "cause": cause, "time": round(time, 2), "measures": measures, "paths": paths}


def _share_done(seconds: float, goals: int, running: float) -> float:
    """An estimate, from the share of the episodes that are ``running``. Late ones may take all of their time."""
    usual, longest = goals * _USUAL_SECONDS_PER_GOAL, goals * judge.TIME_PER_GOAL
    expected = min(max(usual, seconds + usual / 3), longest)
    return 1.0 - running * max(1.0 - seconds / expected, 0.0)


def run_batch(
    policy: Policy,
    episodes: Sequence[Episode],
    seed: int,
    overrides: Sequence[str] = (),
    launcher_args: dict[str, Any] | None = None,
    only: int | None = None,
    watch: Watcher | None = None,
    report: Report = unreported,
) -> dict[int, dict[str, Any]]:
    """Run episodes side by side. With ``only``, that one runs exactly as it would among the others."""
    cfg = without_resets(policy.env_cfg(overrides), len(episodes), seed)
    extra = {}
    if policy.stage == "student" and episodes[0].goal_source == "odometry":
        extra["odometer"] = networks.odometer(policy.checkpoint)
    filled = [*episodes, *[episodes[0]] * (padded(len(episodes)) - len(episodes))]
    verdicts: dict[int, dict[str, Any]] = {}
    with policy.running(cfg, None, launcher_args, quiet=True, episodes=filled, **extra) as (env, act):
        obs, _ = env.reset()
        index = torch.arange(env.num_envs, device=env.device)
        referee = Referee(env, index < len(episodes) if only is None else index == only)
        film = BatchFilm(env)
        while (running := referee.running).any():
            step_only(env, running)
            obs, *_ = env.step(act(obs))
            verdicts |= referee.step()
            film.step()
            if watch is not None:
                watch(env, act, running)
            unfinished = 1.0 - len(verdicts) / (len(episodes) if only is None else 1)
            report(_share_done(env.common_step_counter * env.step_dt, len(episodes[0].goals), unfinished))
        film.attach(verdicts)
    return verdicts


def run_cell(
    policy: Policy,
    scenario: Scenario,
    count: int,
    seed: int,
    only: int | None = None,
    report: Report = unreported,
    **options: Any,
) -> list[EpisodeResult]:
    """Every one of ``count`` episodes, or ``only`` the one with that index. ``options`` are ``run_batch``'s."""
    if scenario.is_job:
        raise UserError(f"'{scenario.name}' is a job, which needs the pilot; use `vofa evaluate` or `vofa-robot sim`.")
    cfg = policy.env_cfg(options.get("overrides", ()))
    robot, results = cfg.robot_spec(networks.controller_spec(policy.checkpoint)), []
    for first in range(0, count, BATCH):
        indices = range(first, min(first + BATCH, count))
        if only is None or only in indices:
            episodes = [draw(scenario, episode_rng(seed, scenario.name, index), robot) for index in indices]
            noise_seed = batch_seed(seed, scenario.name, first)
            if only is None:
                options["report"] = part(report, first, len(indices), count)
            else:
                options |= {"report": report, "only": only - first}
            verdicts = run_batch(policy, episodes, noise_seed, **options)
            for i, verdict in sorted(verdicts.items()):
                results.append(EpisodeResult(scenario.name, first + i, scene=describe(episodes[i]), **verdict))
    return results
