"""Stops the pilot in the middle of heavy pushes in plain MuJoCo, and times how soon the robot is fit to hand back."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

import numpy as np

from vofa_sim2real.bridge.commands import Command
from vofa_sim2real.bridge.stance import Stance
from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.pilot import Pilot
from vofa_sim2real.sim.jobs import run_job
from vofa_sim2real.sim.world import World

SCENARIO = Scenario.model_validate(
    {"box": {"position": [1.8, 0], "yaw": 0, "mass": [8, 15], "friction": 0.6}, "goals": [[5, 0]]}
)
PUSHED = (0.2, 0.8)
"""The stop comes when the box has moved this many metres."""


def stop_once(bundle: Bundle, rng: np.random.Generator) -> tuple[str, float, float]:
    """The outcome, the seconds that it took, and the metres that the robot went back meanwhile."""
    manifest, stance = bundle.manifest, Stance(bundle.manifest.robot)
    episode, pushed = draw(SCENARIO, rng, manifest.robot), rng.uniform(*PUSHED)
    stopped: tuple[float, float] | None = None
    result = "no push to stop", math.nan, math.nan

    def on_step(world: World, pilot: Pilot) -> None:
        nonlocal stopped, result
        if stopped is None and math.dist(world.box.xpos[:2], episode.box_position) > pushed:
            stopped = world.time, world.pose.x
            pilot.stop()
        if stopped is not None and result[0] != "fit":
            targets = world.data.ctrl + episode.encoder_offset
            stance.add(world.sense(), Command(targets, np.array(manifest.kp), np.array(manifest.kd)))
            problem = stance.problem() if pilot.status == "failed" else "it is still backing off"
            result = problem or "fit", world.time - stopped[0], stopped[1] - world.pose.x

    harm = run_job(bundle, episode, rng, on_step).harm
    return harm or result[0], *result[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100, help="episodes")
    args = parser.parse_args()
    bundle = load_bundle(args.bundle)
    stops = [stop_once(bundle, episode_rng(args.seed, "hand back", index)) for index in range(args.count)]
    for outcome in sorted({stop[0] for stop in stops}):
        seconds, back = np.transpose([stop[1:] for stop in stops if stop[0] == outcome])
        print(
            f"{outcome}: {len(seconds)} of {args.count}, after {np.median(seconds):.1f} s at the median and "
            f"{seconds.max():.1f} s at most, up to {back.max():.2f} m back"
        )


if __name__ == "__main__":
    main()
