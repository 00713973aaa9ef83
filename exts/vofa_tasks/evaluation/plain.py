"""Runs a bundle's episodes in plain MuJoCo, at a 2 ms step and with no Isaac Lab."""

from __future__ import annotations

import logging
import math
from collections.abc import Generator, Sequence
from functools import lru_cache, partial
from pathlib import Path

import joblib
import numpy as np

from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.sim.direct import run_episode
from vofa_sim2real.sim.jobs import run_job
from vofa_sim2real.sim.world import World
from vofa_tasks.evaluation.results import EpisodeResult, JobResult, describe

BACKEND = "plain MuJoCo"
_PATH_PERIOD = 0.5
"""Seconds between the points of a path."""
_CRASH = "pilot crashed"

log = logging.getLogger(__name__)


def is_needed(scenario: Scenario) -> bool:
    """Whether a scenario needs the pilot, or a floor that Isaac Lab's tasks do not have."""
    floor = scenario.floor
    return scenario.is_job or any((*floor.softness, *floor.slope, *floor.steps))


class _Paths:
    """The robot's and the first box's positions through an episode."""

    def __init__(self) -> None:
        self.points: list[list[float]] = []

    def record(self, world: World) -> None:
        if world.boxes and world.time + CONTROL_DT > len(self.points) * _PATH_PERIOD:
            self.points.append(np.nan_to_num([*world.pose[:2], *world.box_pose(0)[:2]]).tolist())


def _push(bundle: Bundle, episode: Episode, rng: np.random.Generator, name: str, index: int) -> EpisodeResult:
    paths = _Paths()
    outcome = run_episode(bundle, episode, rng, paths.record)
    measures = {"time_to_goal": outcome.time, "final_distance": outcome.distance} if outcome.result == "success" else {}
    return EpisodeResult(
        name, index, outcome.result, outcome.cause, outcome.time, describe(episode), measures, paths.points
    )


def _job(bundle: Bundle, episode: Episode, rng: np.random.Generator, name: str, index: int) -> EpisodeResult:
    paths = _Paths()
    try:
        outcome = run_job(bundle, episode, rng, lambda world, _: paths.record(world))
    except UserError:
        raise
    except Exception as error:
        # A real robot would be damped, and fall. That fails this episode, and need not lose the others.
        log.exception("The pilot crashed in episode %d of '%s'.", index, name)
        job, time = JobResult("working", repr(error), _CRASH, False), len(paths.points) * _PATH_PERIOD
        return EpisodeResult(name, index, "other", _CRASH, time, describe(episode), {}, paths.points, job)
    measures = {"person_gap": outcome.person_gap}
    if outcome.cause == "arrived":
        measures["time_to_goal"] = outcome.time
    if outcome.status == "done":
        measures["final_distance"] = outcome.distance
        if np.isfinite(episode.goal_yaws).any():
            measures["final_angle"] = outcome.angle
    if episode.depth_fault:
        measures["blind_distance"] = outcome.blind_distance
    measures = {measure: value for measure, value in measures.items() if math.isfinite(value)}
    job = JobResult(outcome.status, outcome.reason, outcome.harm, outcome.false_report)
    time = round(outcome.time, 2)
    return EpisodeResult(
        name, index, outcome.result, outcome.cause, time, describe(episode), measures, paths.points, job
    )


@lru_cache(1)
def _bundle(folder: Path, digests: tuple[str, ...]) -> Bundle:
    """Loaded once in each process. The digests tell it from a later export to the same folder."""
    return load_bundle(folder)


def _run_one(folder: Path, digests: tuple[str, ...], scenario: Scenario, seed: int, index: int) -> EpisodeResult:
    """One episode, whose result depends on nothing but these arguments."""
    bundle, rng = _bundle(folder, digests), episode_rng(seed, scenario.name, index)
    episode = draw(scenario, rng, bundle.manifest.robot)
    return (_job if scenario.is_job else _push)(bundle, episode, rng, scenario.name, index)


def run_cells(
    bundle: Bundle, scenarios: Sequence[Scenario], count: int, seed: int, workers: int
) -> Generator[EpisodeResult]:
    """``count`` episodes of each scenario, in order. All share one pool, so no core waits at the end of a cell."""
    run = partial(joblib.delayed(_run_one), bundle.path.resolve(), tuple(bundle.manifest.files.values()))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(min(workers, count * len(scenarios)), return_as="generator", batch_size=1)
    yield from pool(run(scenario, seed, index) for scenario in scenarios for index in range(count))
