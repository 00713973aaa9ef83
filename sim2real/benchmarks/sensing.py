"""Scores sensing on simulated streams: localisation, boxes, the map, the honesty of its uncertainty, and its cost."""

from __future__ import annotations

import argparse
import math
import pickle
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from sensing_streams import Errand, Step, Truth, record

from vofa_sim2real.core import judge
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.scenario import CameraSpec, Scenario
from vofa_sim2real.core.t1 import T1
from vofa_sim2real.pilot.sensing import Box, Cell, Health, Mapper, Scene, Sensing

BOX = {"size": [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]], "mass": [2, 8], "friction": [0.3, 0.5]}
SENSORS = {"depth_delay": [0.08, 0.2], "frame_loss": [0.0, 0.1], "camera_model": "any", "command_delay": [0.0, 0.02]}
PARK = {"storeroom": {"layout": "park"}, "box": BOX}
LAYOUTS = ("far", "aisle", "wall", "row", "person", "pallet")
CELLS: dict[str, tuple[Errand, dict[str, Any]]] = {
    "tour": ("tour", PARK),
    "glossy_tour": ("tour", {**PARK, "floor": {"glossy": True}}),
    "push": ("push", PARK),
    "glossy_push": ("push", {**PARK, "floor": {"glossy": True}}),
    **{name: ("push", {**PARK, "storeroom": {"layout": name}}) for name in LAYOUTS},
    "open_floor": ("push", {"box": BOX}),
    "student": ("student", {"clutter": {}}),
}
Figures = dict[str, list[float]]
CHI_SQUARE_95 = 5.99
"""Of two degrees of freedom."""


def _squared_distance(error: Any, covariance: Any) -> float:
    return float(error @ np.linalg.solve(covariance[:2, :2], error))


def _score_box(figures: Figures, box: Box, scene: Scene, truth: Truth, episode: Episode, is_last: bool) -> None:
    true, size = truth.boxes[0], episode.box_size
    error = np.subtract(box.pose[:2], true[:2])
    seen = scene.pose.to_local(box.pose[:2]) - truth.pose.to_local(true[:2])
    seen = Pose(0.0, 0.0, scene.pose.yaw).to_parent(seen)
    turn = box.pose.yaw - scene.pose.yaw - true.yaw + truth.pose.yaw
    figures["box within its 95% ellipse"].append(_squared_distance(error, box.covariance) < CHI_SQUARE_95)
    figures["the same, from the robot"].append(_squared_distance(seen, box.relative_covariance) < CHI_SQUARE_95)
    figures["frames: box called tipped"].append(not box.upright)
    if box.push_yaw is not None:
        figures["pushed box from the robot, cm"].append(100 * math.hypot(*seen))
        figures["its yaw, degrees"].append(math.degrees(abs(math.remainder(turn, math.pi / 2))))
    if is_last:
        order = [1, 0, 2] if round(turn / (math.pi / 2)) % 2 else [0, 1, 2]
        figures["box at the end, cm"].append(100 * math.hypot(*error))
        yaw_error = math.remainder(box.pose.yaw - true.yaw, math.pi / 2)
        figures["its yaw at the end, degrees"].append(math.degrees(abs(yaw_error)))
        figures["its worst side, cm"].append(100 * np.abs(box.size - size[order]).max())


def _score_map(figures: Figures, scene: Scene, truth: Truth, episode: Episode) -> None:
    """Within 2 m of the robot, as seen from it."""

    def gaps(points: Any, outlines: Any) -> Any:
        local = (points - scene.pose[:2]) @ [1, 1j]
        local = local[np.abs(local) < 2.0] * np.exp(1j * (truth.pose.yaw - scene.pose.yaw)) + complex(*truth.pose[:2])
        each = [(local - complex(x, y)) * np.exp(-1j * yaw) for x, y, yaw, *_ in outlines]
        beyond = [
            np.maximum(abs(p.real) - o[3] / 2, abs(p.imag) - o[4] / 2) for p, o in zip(each, outlines, strict=True)
        ]
        return np.min([np.full(len(local), np.inf), *beyond], axis=0)

    boxes = [(*pose, *box.size) for pose, box in zip(truth.boxes, episode.boxes, strict=True)]
    people = [(*person, 0.0, 1.5, 1.5) for person in truth.people]
    phantoms = gaps(scene.grid.centres(), [*episode.obstacles, *boxes, *people]) > 0.15
    figures["frames: occupied cell 15 cm from anything"].append(phantoms.any())
    fixed = [item for item in episode.obstacles if all(math.dist(item[:2], box.pose[:2]) > 0.4 for box in scene.boxes)]
    figures["frames: free cell 10 cm inside a thing"].append((gaps(scene.grid.centres(Cell.FREE), fixed) < -0.1).any())
    low = [outline for outline in (*episode.obstacles, *boxes) if outline[5] < 1.05]

    def place(point: Any) -> Any:
        return truth.pose.to_parent(scene.pose.to_local(point))

    strays = (all(judge.point_gap(place(box.pose[:2]), np.array(o[:5])) > 0.2 for o in low) for box in scene.boxes)
    figures["frames: a box that is none"].append(any(strays))
    recent = [place(mover.position) for mover in scene.movers if mover.seen_at == scene.time]
    figures["frames: a mover that is none"].append(
        any(all(math.dist(m, p) > 0.6 for p in truth.people) for m in recent)
    )
    if truth.people:
        figures["frames: person reported"].append(any(math.dist(m, truth.people[0]) < 0.6 for m in recent))


def score(episode: Episode, steps: list[Step], figures: Figures, *, tracked: bool, sized: bool) -> None:
    camera, sizes = CameraSpec(), [tuple(box.size) for box in episode.boxes] if sized else []
    sensing, mapper = Sensing(episode.robot, camera), Mapper(episode.robot, camera, sizes)
    last, ids = max(index for index, step in enumerate(steps) if step.truth), set()
    for index, step in enumerate(steps):
        started = time.thread_time()
        frame = sensing.step(step.state, step.velocity, step.depth, step.depth_age, step.pose if tracked else None)
        stepped = time.thread_time()
        figures["step, ms" if frame is None else "step with a frame, ms"].append(1000 * (stepped - started))
        if frame is None or step.truth is None:
            continue
        sensing.accept(scene := mapper.process(frame))
        figures["mapper, ms"].append(1000 * (time.thread_time() - stepped))
        figures["frames: camera called faulty"].append(scene.health is not Health.OK)
        error = np.subtract(sensing.pose[:2], step.pose[:2])
        figures["robot within its 95% ellipse"].append(_squared_distance(error, sensing.covariance) < CHI_SQUARE_95)
        where = scene.pose.to_parent(step.truth.pose.to_local(step.truth.boxes[0][:2]))
        box = next((box for box in scene.boxes if math.dist(box.pose[:2], where) < 0.5), None)
        if box is not None:
            ids.add(box.id)
            _score_box(figures, box, scene, step.truth, episode, index == last)
        if ids:
            figures["frames: box lost"].append(box is None)
            _score_map(figures, scene, step.truth, episode)
        if index == last:
            figures["robot at the end, cm"].append(100 * math.hypot(*error))
            figures["by odometry alone, cm"].append(100 * math.dist(scene.odometry[:2], step.truth.pose[:2]))
    figures["runs: box never found, or renamed"].append(len(ids) != 1)


def show(figures: Figures) -> None:
    for name, values in sorted(figures.items()):
        if isinstance(values[0], bool | np.bool_):
            print(f"  {name:45}{np.mean(values):8.1%} of {len(values)}")
        else:
            median, high, most = np.percentile(values, [50, 95, 100])
            print(f"  {name:45}{median:8.2f} median {high:7.2f} at 95% {most:7.2f} at most, of {len(values)}")


def load(bundle: Path, cell: str, seed: int, index: int, cache: Path | None) -> tuple[Episode, list[Step] | None]:
    errand, fields = CELLS[cell]
    rng = episode_rng(seed, cell, index)
    episode = draw(Scenario.model_validate({"sensors": SENSORS, **fields}), rng, T1)
    path = cache and cache / f"{cell}_{seed}_{index}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    steps = record(load_bundle(bundle), episode, errand, rng)
    if path:
        path.write_bytes(pickle.dumps((episode, steps)))
    return episode, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    parser.add_argument("--episodes", type=int, default=10, help="for each cell")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tracked", action="store_true", help="give the robot's true pose")
    parser.add_argument("--sized", action="store_true", help="give the boxes' sizes")
    parser.add_argument("--cache", type=Path, help="a folder of your own that keeps the streams between runs")
    args = parser.parse_args()
    overall: Figures = defaultdict(list)
    for cell in args.cells:
        figures: Figures = defaultdict(list)
        for index in range(args.episodes):
            episode, steps = load(args.bundle, cell, args.seed, index, args.cache)
            figures["runs: left out, as the robot fell or stuck"].append(steps is None)
            if steps is not None:
                score(episode, steps, figures, tracked=args.tracked, sized=args.sized)
        print(cell, flush=True)
        show(figures)
        for name, values in figures.items():
            overall[name] += values
    print("all")
    show(overall)


if __name__ == "__main__":
    main()
