"""Times a bundle's calls, back to back and at 50 Hz, and reports this process's peak memory."""

from __future__ import annotations

import argparse
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import load_bundle

FRAME_PERIOD = 10
"""Steps between depth frames."""


def milliseconds(step: Callable[[int], object], count: int, pause: float) -> str:
    """The median and 99th percentile of a step's processor time."""
    times = []
    for index in range(count):
        start = time.thread_time()
        step(index)
        times.append(time.thread_time() - start)
        if pause:
            time.sleep(pause)
    return "{:.2f}, {:.2f}".format(*np.percentile(times, [50, 99]) * 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--runtime", choices=["onnx", "jit"])
    parser.add_argument("--steps", type=int, default=1000, help="at 50 Hz; five times as many run back to back")
    parser.add_argument("--frame", type=int, nargs=2, default=(720, 1280), metavar=("ROWS", "COLUMNS"))
    args = parser.parse_args()

    bundle, rng = load_bundle(args.bundle, args.runtime), np.random.default_rng(0)
    pose, upper_pose = np.array(bundle.manifest.default_pose), np.array(bundle.manifest.push_pose)
    body = np.zeros(3), np.array([0.0, 0.0, -1.0]), pose, np.zeros_like(pose)
    frame, goal, velocity = rng.uniform(0.5, 5.0, args.frame).astype(np.float32), np.array([3.0, 1.0]), np.zeros(3)
    steps: dict[str, Callable[[int], object]] = {
        "policy": lambda index: bundle.policy(*body, goal, None if index % FRAME_PERIOD else frame),
        "controller": lambda _: bundle.controller(*body, velocity, upper_pose),
    }
    if (odometry := bundle.odometry) is not None:
        steps["odometry"] = lambda _: odometry(*body)

    print(f"{bundle.policy.runtime.version}; median and 99th percentile in ms")
    print("| Model | Back to back | At 50 Hz |\n|---|---|---|")
    for name, step in steps.items():
        print(f"| {name} | {milliseconds(step, 5 * args.steps, 0)} | {milliseconds(step, args.steps, t1.CONTROL_DT)} |")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()
