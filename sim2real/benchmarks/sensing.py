"""Scores sensing on the pilot's own simulated jobs: localisation, boxes, the map, honest uncertainty, and time."""

from __future__ import annotations

import argparse
import math
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.spatial import KDTree

from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.geometry import Array, Pose
from vofa_sim2real.core.scenario import load_scenarios
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.pilot import Pilot
from vofa_sim2real.pilot.outline import gaps, perimeter, place
from vofa_sim2real.pilot.sensing import Box, Cell, Frame, Health, Mapper, Scene
from vofa_sim2real.pilot.sensing.planar import compose, relative
from vofa_sim2real.sim.jobs import run_job
from vofa_sim2real.sim.world import World

Figures = dict[str, list[float]]
CHI_SQUARE_95 = 5.99
"""Of two degrees of freedom."""
LONG_WALK = 15.0
"""Metres."""
MAP_RANGE, MAP_SLACK = 2.0, 0.2
"""The map is checked within the first of the robot, and must be right to the second. In metres."""


class Truth(NamedTuple):
    pose: Pose
    boxes: list[Pose]
    people: list[Array]


class Sample(NamedTuple):
    frame: Frame
    scene: Scene
    seconds: float
    truth: Truth
    """When the frame was taken."""


def record(bundle: Bundle, episode: Episode, rng: np.random.Generator) -> list[Sample]:
    """What the pilot's mapper makes of each frame of a job."""
    truths, samples, process = [], [], Mapper.process

    def note(world: World, _: Pilot) -> None:
        boxes = [world.box_pose(index) for index in range(len(world.boxes))]
        truths.append(Truth(world.pose, boxes, [np.array(person.position) for person in world.people]))

    def timed(mapper: Mapper, frame: Frame) -> Scene:
        started = time.thread_time()
        scene = process(mapper, frame)
        samples.append((frame, scene, time.thread_time() - started))
        return scene

    with patch.object(Mapper, "process", timed):
        run_job(bundle, episode, rng, note)
    return [Sample(*sample, truths[max(round(sample[1].time / CONTROL_DT) - 1, 0)]) for sample in samples]


def _squared_distance(error: Array, covariance: Array) -> float:
    return float(error @ np.linalg.solve(covariance[:2, :2], error))


def _score_box(figures: Figures, box: Box, scene: Scene, true: Pose, seen: Pose, size: Array, is_last: bool) -> None:
    """``seen`` is where the box would be in the scene if it were placed rightly from the robot."""
    error, from_robot = np.subtract(box.pose[:2], true[:2]), np.subtract(box.pose[:2], seen[:2])
    figures["frames: box called tipped"].append(not box.upright)
    if box.seen_at == scene.time:
        distance = _squared_distance(error, box.covariance)
        figures["frames: box within its 95% ellipse"].append(distance < CHI_SQUARE_95)
        figures["frames: box beyond 3.5 standard deviations"].append(distance > 3.5**2)
    if box.push_yaw is not None:
        figures["pushed box from the robot, cm"].append(100 * math.hypot(*from_robot))
        figures["pushed box's yaw, degrees"].append(
            math.degrees(abs(math.remainder(box.pose.yaw - seen.yaw, math.pi / 2)))
        )
    if is_last:
        order = [1, 0, 2] if round((box.pose.yaw - seen.yaw) / (math.pi / 2)) % 2 else [0, 1, 2]
        figures["at the end: box, cm"].append(100 * math.hypot(*error))
        figures["at the end: its doubt, cm"].append(100 * math.sqrt(np.linalg.eigvalsh(box.covariance[:2, :2])[-1]))
        figures["at the end: its yaw, degrees"].append(
            math.degrees(abs(math.remainder(box.pose.yaw - true.yaw, math.pi / 2)))
        )
        figures["at the end: its worst side, cm"].append(100 * np.abs(box.size - size[order]).max())


def _score_map(figures: Figures, scene: Scene, truth: Truth, episode: Episode, frame: Pose) -> None:
    """``frame`` is the world's in the scene's, such that the robot is where it takes itself to be."""

    def near(points: Array) -> Array:
        return points[np.linalg.norm(points - scene.pose[:2], axis=1) < MAP_RANGE]

    def gap(points: Array, things: list[tuple[Pose, Array]]) -> Array:
        return np.min([np.full(len(points), np.inf), *(gaps(points, pose, *size[:2]) for pose, size in things)], axis=0)

    fixed = [(compose(frame, item), item[3:]) for item in episode.obstacles]
    boxes = [(compose(frame, pose), box.size) for pose, box in zip(truth.boxes, episode.boxes, strict=True)]
    people = [frame.to_parent(person) for person in truth.people]
    occupied, found = scene.grid.centres(), [(box.pose, np.array(box.size)) for box in scene.boxes]
    if not people:
        figures["frames: occupied cell at nothing"].append((gap(near(occupied), fixed + boxes) > MAP_SLACK).any())
    outlines = near(
        np.concatenate([np.empty((0, 2)), *(place(pose, perimeter(*size[:2], 0.1)) for pose, size in fixed)])
    )
    exposed = outlines[np.isin(scene.grid.at(outlines), (Cell.FREE, Cell.NO_RETURN))]
    distances = np.minimum(KDTree(occupied).query(exposed)[0], gap(exposed, found))
    figures["frames: free cell on a thing"].append((distances > 2 * MAP_SLACK).any())
    centres = np.array([box.pose[:2] for box in scene.boxes]).reshape(-1, 2)
    low = [(pose, size) for pose, size in fixed + boxes if size[2] < 1.2]
    figures["frames: a box that is none"].append((gap(centres, low) > 2 * MAP_SLACK).any())
    movers = [mover.position for mover in scene.movers if mover.seen_at == scene.time]
    is_false = any(all(math.dist(mover, person) > 3 * MAP_SLACK for person in people) for mover in movers)
    figures["frames: a mover that is none"].append(is_false)


def score(episode: Episode, samples: list[Sample], figures: Figures) -> None:
    path = np.array([sample.truth.pose[:2] for sample in samples])
    # The trunk's sway is not counted.
    walked = np.repeat(np.cumsum(np.linalg.norm(np.diff(path[::8], axis=0, prepend=0.0), axis=1)), 8)
    ids = set()
    for index, (_, scene, seconds, truth) in enumerate(samples):
        figures["a frame, ms"].append(1000 * seconds)
        figures["frames: camera called faulty"].append(scene.health is not Health.OK)
        error, is_last = np.subtract(scene.pose[:2], truth.pose[:2]), index == len(samples) - 1
        figures["frames: robot within its 95% ellipse"].append(
            _squared_distance(error, scene.covariance) < CHI_SQUARE_95
        )
        if walked[index - 1] < LONG_WALK <= walked[index]:
            figures["after 15 m: robot, cm"].append(100 * math.hypot(*error))
            figures["after 15 m: odometry alone, cm"].append(100 * math.dist(scene.odometry[:2], truth.pose[:2]))
        if is_last:
            figures["at the end: robot, cm"].append(100 * math.hypot(*error))
            figures["at the end: walked, m"].append(walked[index])
        world = compose(scene.pose, relative(truth.pose, (0.0, 0.0, 0.0)))
        if index % 10 == 0:
            _score_map(figures, scene, truth, episode, world)
        if truth.boxes:
            seen = compose(world, truth.boxes[0])
            box = next((box for box in scene.boxes if math.dist(box.pose[:2], seen[:2]) < 0.5), None)
            if box is not None:
                ids.add(box.id)
                _score_box(figures, box, scene, truth.boxes[0], seen, episode.box_size, is_last)
            if ids:
                figures["frames: box lost"].append(box is None)
    figures["runs: box never found, or renamed"].append(len(ids) != bool(episode.boxes))


def show(figures: Figures) -> None:
    for name, values in sorted(figures.items()):
        if isinstance(values[0], bool | np.bool_):
            print(f"{name:45}{np.mean(values):8.2%} of {len(values)}")
        else:
            median, high, most = np.percentile(values, [50, 95, 100])
            print(f"{name:45}{median:8.1f} median {high:7.1f} at 95% {most:7.1f} at most, of {len(values)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("scenarios", type=Path, help="a scenario file")
    parser.add_argument("--cells", nargs="+", help="names of its scenarios (default: all)")
    parser.add_argument("--episodes", type=int, default=10, help="for each scenario")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    bundle, scenarios = load_bundle(args.bundle), {cell.name: cell for cell in load_scenarios(args.scenarios)}
    figures: Figures = defaultdict(list)
    for name in args.cells or scenarios:
        for index in range(args.episodes):
            rng = episode_rng(args.seed, name, index)
            episode = draw(scenarios[name], rng, bundle.manifest.robot)
            score(episode, record(bundle, episode, rng), figures)
    show(figures)


if __name__ == "__main__":
    main()
