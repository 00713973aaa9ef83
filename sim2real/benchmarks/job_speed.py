"""Runs the first episode of each job in a scenario file, and compares its simulated time with its processor time."""

from __future__ import annotations

import argparse
import time
from pathlib import Path

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import load_scenarios
from vofa_sim2real.sim.jobs import run_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("scenario", type=Path)
    parser.add_argument("--cell", action="append", metavar="NAME", help="run only this cell; may be repeated")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    bundle, clock = load_bundle(args.bundle), [0.0]
    print("| Cell | Ending | Simulated (s) | Times real time |\n|---|---|---|---|")
    for scenario in load_scenarios(args.scenario):
        if not args.cell or scenario.name in args.cell:
            rng, start = episode_rng(args.seed, scenario.name, 0), time.process_time()
            episode = draw(scenario, rng, bundle.manifest.robot)
            outcome = run_job(bundle, episode, rng, lambda world, _: clock.append(world.time))
            speed = clock[-1] / (time.process_time() - start)
            print(f"| {scenario.name} | {outcome.cause} | {clock[-1]:.0f} | {speed:.1f} |", flush=True)


if __name__ == "__main__":
    main()
