"""Times the planner, and measures its memory, in furnished rooms up to its limit on size."""

from __future__ import annotations

import argparse
import math
import resource
import time

import numpy as np

from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.job import Move, Target
from vofa_sim2real.pilot.outline import perimeter, place
from vofa_sim2real.pilot.planning import Plan, Planner, Request, Task
from vofa_sim2real.pilot.sensing import Box, Cell, Grid, Health, Scene
from vofa_sim2real.pilot.situation import FIGURE

AREAS = (100.0, 1000.0, 1590.0)
_RESOLUTION, _AREA_PER_SHELF, _CLEARING = 0.05, 12.0, 2.4


def corner_to_corner(area: float, rng: np.random.Generator) -> Request:
    """A box is to cross a square room that has shelves at random."""
    side = math.sqrt(area)
    start, goal = np.full(2, 2.0), np.full(2, side - 2.0)
    outlines = [perimeter(side - _RESOLUTION, side - _RESOLUTION, _RESOLUTION / 2) + side / 2]
    for centre in rng.uniform(1.0, side - 1.0, (round(area / _AREA_PER_SHELF), 2)):
        if min(math.dist(centre, start), math.dist(centre, goal)) > _CLEARING:
            outlines.append(place((*centre, rng.uniform(0.0, math.pi)), perimeter(1.6, 0.4, _RESOLUTION / 2)))
    cells = np.full((math.ceil(side / _RESOLUTION),) * 2, Cell.FREE, np.uint8)
    cells[tuple((np.concatenate(outlines) / _RESOLUTION).astype(int).T)] = Cell.OCCUPIED
    robot, exact = Pose(0.8, 0.8, 0.0), np.zeros((3, 3))
    box = Box(
        0,
        Pose(start[0], start[1], rng.uniform(0.0, math.pi)),
        (0.9, 0.7, 0.7),
        exact,
        exact,
        (0.0, 0.0, 0.0),
        True,
        0.0,
    )
    scene = Scene(0.0, Health.OK, robot, exact, Grid((0.0, 0.0), _RESOLUTION, cells), (box,), (), 0.0)
    move = Move(to=Target(position=tuple(goal), yaw=rng.uniform(0.0, math.pi)))
    return Request(scene, robot, (Task(0, move, box),))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=5, help="of each size")
    args = parser.parse_args()

    print("| Room (m²) | Plans found | Median (s) | Longest (s) | Peak memory (MB) |\n|---|---|---|---|---|")
    for area in AREAS:
        times, found = [], 0
        for seed in range(args.rooms):
            request, start = corner_to_corner(area, np.random.default_rng(seed)), time.process_time()
            found += isinstance(Planner(FIGURE)(request), Plan)
            times.append(time.process_time() - start)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {area:.0f} | {found} of {args.rooms} | {np.median(times):.2f} | {max(times):.2f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
