"""Runs the probes and yields each result as a row of a table."""

from __future__ import annotations

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import Any

from vofa_tasks.benchmark import probes
from vofa_tasks.common.progress import tracked
from vofa_tasks.learning.stages import STAGES

Row = dict[str, Any]
_WHOLE_EPISODES = range(10, 810)
"""Sixteen seconds, in which most robots walk to a box, push it home and start again."""


def _probe(name: str, **arguments: Any) -> probes.Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(probes.measure, name, arguments).result()


@dataclass
class Tables:
    sizes: list[int]
    stages: list[str]
    baseline_up_to: int
    seed: int

    def _environment(self, stage: str, count: int, physics: str, device: str, **spans: range) -> probes.Figures:
        return _probe(
            "environment", stage=stage, count=count, physics=physics, device=device, spans=spans, seed=self.seed
        )

    def environments(self) -> Iterator[Row]:
        """The stock baseline is too slow to run for long, so it and every size are compared on the early steps."""
        for stage, count in tracked(product(self.stages, self.sizes), "Environments"):
            early = range(10, 10 + min(max(16_000 // count, 10), 200))
            whole = {"whole": _WHOLE_EPISODES} if count <= 1024 else {}
            ours, stock = self._environment(stage, count, "mujoco_cpu", "cpu", early=early, **whole), None
            if count <= self.baseline_up_to:
                stock = self._environment(stage, count, "newton_mjwarp", "cpu", early=early)["early"]
            yield {
                "Task": STAGES[stage].task,
                "Environments": count,
                "Early steps/s": round(ours["early"]),
                "newton_mjwarp": stock and round(stock),
                "Ratio": stock and round(ours["early"] / stock, 1),
                "% of bare": round(100 * ours["early_share"]),
                "Whole episodes' steps/s": round(ours["whole"]) if whole else None,
                "Their % of bare": round(100 * ours["whole_share"]) if whole else None,
                "First step (s)": round(ours["first_step"], 1),
                "Peak (GB)": round(ours["memory"], 1),
            }

    def gpu(self) -> Iterator[Row]:
        """Empty on a machine without CUDA."""
        import torch

        for stage, count in tracked(product(self.stages, self.sizes), "GPU") if torch.cuda.is_available() else ():
            figures = self._environment(stage, count, "newton_mjwarp", "cuda:0", whole=_WHOLE_EPISODES)
            yield {
                "Task": STAGES[stage].task,
                "Environments": count,
                "Steps/s": round(figures["whole"]),
                "First step (s)": round(figures["first_step"], 1),
            }

    def learners(self) -> Iterator[Row]:
        for stage in self.stages:
            for count in tracked((count for count in self.sizes if 1 < count <= 1024), f"The {stage}'s learner"):
                figures = _probe("learner", stage=stage, count=count, seed=self.seed)
                yield {
                    "Stage": stage,
                    "Environments": count,
                    "Collection (s)": round(figures["collect"], 2),
                    "Update (s)": round(figures["update"], 2),
                    "Steps/s": round(figures["rate"]),
                    "Peak (GB)": round(figures["memory"], 1),
                }

    def camera(self) -> Iterator[Row]:
        for count in tracked((count for count in self.sizes if count <= self.baseline_up_to), "Camera"):
            figures = _probe("camera", count=count, seed=self.seed)
            yield {
                "Cameras": count,
                "Ours (ms)": round(1e3 * figures["ours"], 2),
                "Isaac Lab's (ms)": round(1e3 * figures["stock"], 2),
                "Ratio": round(figures["stock"] / figures["ours"], 1),
            }

    def evaluation(self) -> Iterator[Row]:
        for episodes in tracked((1, 100), "Evaluation"):
            figures = _probe("evaluation", episodes=episodes, seed=self.seed)
            yield {
                "Episodes": 3 * episodes,
                "Seconds": round(figures["seconds"], 1),
                "Peak (GB)": round(figures["memory"], 1),
            }

    def export(self) -> Iterator[Row]:
        for rows, columns in tracked(((36, 64), (360, 640), (1080, 1920)), "Export"):
            figures = _probe("exported", rows=rows, columns=columns, seed=self.seed)
            yield {
                "Depth frame": f"{columns}×{rows}",
                "Median (ms)": round(1e3 * figures["median"], 2),
                "99th percentile (ms)": round(1e3 * figures["p99"], 2),
            }

    def startup(self) -> Iterator[Row]:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "vofa_tasks", "--help"], check=True, capture_output=True)
        yield {"Command": "vofa --help", "Seconds": round(time.perf_counter() - start, 2)}
