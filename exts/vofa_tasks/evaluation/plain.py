"""Runs a bundle's episodes in plain MuJoCo, at a 2 ms step and with no Isaac Lab."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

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
from vofa_sim2real.viewing.clip import Clip, Moment
from vofa_sim2real.viewing.filming import capture
from vofa_tasks.evaluation.results import FILM_STEPS, EpisodeResult, JobResult, describe

BACKEND = "plain MuJoCo"
_PATH_PERIOD = 0.5
"""Seconds between the points of a path."""
_MAP_STEPS = 50
"""Control steps between the maps that a clip holds."""
_CRASH = "pilot crashed"

Watcher = Callable[[World, Any], None]
"""Called after each step with the world, and a push's referee or a job's pilot."""

log = logging.getLogger(__name__)


def is_needed(scenario: Scenario) -> bool:
    """Whether a scenario needs the pilot, or a floor that Isaac Lab's tasks do not have."""
    floor = scenario.floor
    return scenario.is_job or any((*floor.softness, *floor.slope, *floor.steps))


class _Record:
    """The robot's and the first box's positions through an episode, and its clip."""

    def __init__(self, episode: Episode, is_job: bool, watch: Watcher | None) -> None:
        self.points: list[list[float]] = []
        self._clip, self._watch, self._steps = Clip.of(episode, is_job), watch, 0
        self._capture: Callable[[], Moment] | None = None

    def step(self, world: World, lead: Any) -> None:
        if world.boxes and world.time + CONTROL_DT > len(self.points) * _PATH_PERIOD:
            self.points.append(np.nan_to_num([*world.pose[:2], *world.box_pose(0)[:2]]).tolist())
        self._capture = self._capture or partial(capture, world, lead, with_depth=False)
        if self._steps % FILM_STEPS == 0:
            moment = self._capture()
            if self._steps % _MAP_STEPS:
                moment.belief = self._clip.moments[-1].belief
            self._clip.moments.append(moment)
        self._steps += 1
        if self._watch is not None:
            self._watch(world, lead)

    def finish(self) -> Clip | None:
        if self._capture is None:
            return None
        self._clip.moments.append(self._capture())
        return self._clip


def push(
    bundle: Bundle, episode: Episode, rng: np.random.Generator, name: str, index: int, watch: Watcher | None = None
) -> EpisodeResult:
    record = _Record(episode, False, watch)
    outcome = run_episode(bundle, episode, rng, record.step)
    measures = {"time_to_goal": outcome.time, "final_distance": outcome.distance} if outcome.result == "success" else {}
    ending = outcome.result, outcome.cause, outcome.time
    return EpisodeResult(name, index, *ending, describe(episode), measures, record.points, clip=record.finish())


def job(
    bundle: Bundle, episode: Episode, rng: np.random.Generator, name: str, index: int, watch: Watcher | None = None
) -> EpisodeResult:
    record = _Record(episode, True, watch)
    try:
        outcome = run_job(bundle, episode, rng, record.step)
    except UserError:
        raise
    except Exception as error:
        # A real robot would be damped, and fall. That fails this episode, and need not lose the others.
        log.exception("The pilot crashed in episode %d of '%s'.", index, name)
        said, time = JobResult("working", repr(error), _CRASH, False), len(record.points) * _PATH_PERIOD
        return EpisodeResult(name, index, "other", _CRASH, time, describe(episode), {}, record.points, said)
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
    said = JobResult(outcome.status, outcome.reason, outcome.harm, outcome.false_report)
    time = round(outcome.time, 2)
    return EpisodeResult(
        name,
        index,
        outcome.result,
        outcome.cause,
        time,
        describe(episode),
        measures,
        record.points,
        said,
        record.finish(),
    )


@lru_cache(1)
def _bundle(folder: Path, digests: tuple[str, ...]) -> Bundle:
    """Loaded once in each process. The digests tell it from a later export to the same folder."""
    return load_bundle(folder)


def _run_one(folder: Path, digests: tuple[str, ...], scenario: Scenario, seed: int, index: int) -> EpisodeResult:
    """One episode, whose result depends on nothing but these arguments."""
    bundle, rng = _bundle(folder, digests), episode_rng(seed, scenario.name, index)
    episode = draw(scenario, rng, bundle.manifest.robot)
    return (job if scenario.is_job else push)(bundle, episode, rng, scenario.name, index)


def run_cells(
    bundle: Bundle, scenarios: Sequence[Scenario], count: int, seed: int, workers: int
) -> Generator[EpisodeResult]:
    """``count`` episodes of each scenario, in order. All share one pool, so no core waits at the end of a cell."""
    run = partial(joblib.delayed(_run_one), bundle.path.resolve(), tuple(bundle.manifest.files.values()))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(min(workers, count * len(scenarios)), return_as="generator", batch_size=1)
    yield from pool(run(scenario, seed, index) for scenario in scenarios for index in range(count))
