"""Runs a bundle's episodes in plain MuJoCo, at a 2 ms step and with no Isaac Lab."""

from __future__ import annotations

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import torch

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim.direct import run_episode
from vofa_tasks.evaluation.results import EpisodeResult, describe
from vofa_tasks.learning.machine import available_cores

_bundle = cache(load_bundle)


def _run(folder: Path, scenario: Scenario, seed: int, index: int) -> EpisodeResult:
    rng = episode_rng(seed, scenario.name, index)
    episode = draw(scenario, rng)
    outcome = run_episode(_bundle(folder), episode, rng)
    measures = {"time_to_goal": outcome.time} if outcome.result == "success" else {}
    return EpisodeResult(scenario.name, index, outcome.result, outcome.cause, outcome.time, describe(episode), measures)


def run_cell(folder: Path, scenario: Scenario, count: int, seed: int) -> list[EpisodeResult]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(available_cores(), count), context, torch.set_num_threads, (1,)) as pool:
        return list(pool.map(partial(_run, folder, scenario, seed), range(count)))
