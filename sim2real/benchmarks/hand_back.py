"""Stops a bundle in the middle of heavy pushes in plain MuJoCo, and times how soon the robot is fit to hand back."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch

from vofa_sim2real.bridge.commands import Command
from vofa_sim2real.bridge.stance import Stance
from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.self_test import call
from vofa_sim2real.core.state import tilt
from vofa_sim2real.sim.direct import STEPS_PER_FRAME, SUBSTEPS
from vofa_sim2real.sim.world import World

GOAL = (6.0, 0.0)
SCENARIO = Scenario.model_validate(
    {"box": {"position": [1.8, 0], "yaw": 0, "mass": [8, 15], "friction": 0.6}, "goals": [list(GOAL)]}
)
PATIENCE = 10.0


def stop_once(bundle: Bundle, rng: np.random.Generator) -> tuple[str, float, float]:
    """The outcome, the seconds that it took, and the metres that the robot went back meanwhile."""
    manifest, stance = bundle.manifest, Stance()
    world = World(draw(SCENARIO, rng), manifest.default_pose, rng)
    bundle.policy.reset()

    def advance(targets: np.ndarray) -> None:
        world.drive(targets, manifest.kp, manifest.kd)
        world.step(SUBSTEPS)

    for step in range(round(rng.uniform(4.0, 6.0) * t1.CONTROL_HZ)):
        frame = None if step % STEPS_PER_FRAME else world.depth()
        advance(call(bundle.policy, "forward", *world.sense().inputs, world.pose.to_local(np.array(GOAL)), frame))
    stopped_at, problem, seconds = world.pose.x, None, 0.0
    while seconds < PATIENCE:
        state = world.sense()
        targets = call(bundle.policy, "hold", *state.inputs)
        stance.add(state, Command(targets, np.array(manifest.kp), np.array(manifest.kd)))
        problem = "it fell" if tilt(state) > 1.0 else stance.problem()
        if problem in (None, "it fell"):
            break
        advance(targets)
        seconds += t1.CONTROL_DT
    return problem or "fit", seconds, stopped_at - world.pose.x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100, help="episodes")
    args = parser.parse_args()
    torch.set_num_threads(1)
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
