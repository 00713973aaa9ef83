"""Runs a bundle's episodes in plain MuJoCo, at a 2 ms step and with no Isaac Lab."""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.sim.direct import run_episode
from vofa_sim2real.sim.jobs import run_job
from vofa_sim2real.sim.world import World
from vofa_tasks.evaluation.results import EpisodeResult, JobResult, describe

BACKEND = "plain MuJoCo"
_PATH_PERIOD = 0.5
"""Seconds between the points of a path."""
_bundle = cache(load_bundle)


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
    outcome = run_job(bundle, episode, rng, lambda world, _: paths.record(world))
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


def run_one(folder: Path, scenario: Scenario, seed: int, index: int) -> EpisodeResult:
    """One episode, whose result depends on nothing but these arguments."""
    bundle, rng = _bundle(folder), episode_rng(seed, scenario.name, index)
    episode = draw(scenario, rng, bundle.manifest.robot)
    try:
        return (_job if scenario.is_job else _push)(bundle, episode, rng, scenario.name, index)
    except Exception as error:
        error.add_note(f"This was episode {index} of the cell '{scenario.name}', with seed {seed}.")
        raise


@contextlib.contextmanager
def _one_thread_in_new_processes() -> Iterator[None]:
    """BLAS and torch read this when they load. Each worker has one core, and would otherwise spin on them all."""
    saved = os.environ.copy()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)


def run_cells(
    folder: Path, scenarios: Sequence[Scenario], count: int, seed: int, workers: int
) -> Generator[EpisodeResult]:
    """``count`` episodes of each scenario, in order. All share one pool, so no core waits at the end of a cell."""
    context = multiprocessing.get_context("spawn")
    # Ctrl-C reaches the workers too, and ends them without a traceback each.
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        with _one_thread_in_new_processes():
            futures = [pool.submit(run_one, folder, s, seed, index) for s in scenarios for index in range(count)]
        for future in futures:
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
