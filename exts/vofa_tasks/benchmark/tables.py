"""Runs the probes and yields each result as a row of a table."""

from __future__ import annotations

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

from vofa_sim2real.core.t1 import CONTROL_HZ
from vofa_tasks.benchmark import probes
from vofa_tasks.stages import STAGES

Row = dict[str, Any]


def _probe(name: str, **arguments: Any) -> probes.Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(probes.measure, name, arguments).result()


@dataclass
class Tables:
    sizes: list[int]
    stages: list[str]
    baseline_up_to: int
    seed: int

    def environments(self) -> Iterator[Row]:
        for stage in self.stages:
            for count in self.sizes:
                settings = {"stage": stage, "count": count, "steps": 300 if count <= 8 else 50, "seed": self.seed}
                ours = _probe("environment", physics="mujoco_cpu", **settings)
                stock = (
                    _probe("environment", physics="newton_mjwarp", **settings) if count <= self.baseline_up_to else {}
                )
                yield {
                    "Task": STAGES[stage].task,
                    "Environments": count,
                    "Steps/s": round(ours["rate"]),
                    "× real time": round(ours["rate"] / CONTROL_HZ, 1),
                    "newton_mjwarp": round(stock["rate"]) if stock else None,
                    "× newton_mjwarp": round(ours["rate"] / stock["rate"], 1) if stock else None,
                    "% of bare rollout": round(100 * ours["rate"] / ours["bare_rate"]),
                    "First step (s)": round(ours["first_step"], 1),
                    "Peak (GB)": round(ours["memory"], 1),
                }

    def learners(self) -> Iterator[Row]:
        for stage in self.stages:
            for count in (count for count in self.sizes if 1 < count <= 1024):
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
        for count in (count for count in self.sizes if count <= self.baseline_up_to):
            figures = _probe("camera", count=count, seed=self.seed)
            yield {
                "Cameras": count,
                "Ours (ms)": round(1e3 * figures["ours"], 2),
                "Isaac Lab's (ms)": round(1e3 * figures["stock"], 2),
                "Ratio": round(figures["stock"] / figures["ours"], 1),
            }

    def evaluation(self) -> Iterator[Row]:
        for episodes in (1, 100):
            figures = _probe("evaluation", episodes=episodes, seed=self.seed)
            yield {
                "Episodes": 3 * episodes,
                "Seconds": round(figures["seconds"], 1),
                "Peak (GB)": round(figures["memory"], 1),
            }

    def export(self) -> Iterator[Row]:
        for rows, columns in ((36, 64), (360, 640), (1080, 1920)):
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
