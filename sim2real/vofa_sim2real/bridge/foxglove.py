"""The pilot's map, boxes, plan and pose as messages that Foxglove's 3D panel shows. All are in the frame ``job``."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from foxglove_schemas_protobuf.FrameTransform_pb2 import FrameTransform
from foxglove_schemas_protobuf.Grid_pb2 import Grid
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate

from ..core.geometry import Array, Pose
from ..core.job import Job
from ..pilot.sensing import Cell, Scene

if TYPE_CHECKING:
    from ..pilot.planning import Plan

MAP, BOXES, PLAN, POSE = "/map", "/boxes", "/plan", "/tf"
TOPICS: dict[str, Any] = {MAP: Grid, BOXES: SceneUpdate, PLAN: SceneUpdate, POSE: FrameTransform}
_FRAME = "job"
_MAP_INTERVAL_NS = 10**9
_CELL_COLOURS = {
    Cell.UNSEEN: (0, 0, 0, 0),
    Cell.FREE: (235, 235, 235, 255),
    Cell.NO_RETURN: (190, 205, 225, 255),
    Cell.OCCUPIED: (40, 40, 40, 255),
}
PALETTE = np.array([_CELL_COLOURS[cell] for cell in sorted(Cell)], np.uint8)
_BROWN, _RED, _BLUE, _GREEN = (
    dict(zip("rgba", colour, strict=True))
    for colour in ((0.75, 0.55, 0.3, 0.8), (0.85, 0.15, 0.15, 0.8), (0.15, 0.4, 0.9, 1.0), (0.1, 0.7, 0.3, 0.6))
)
_LINE_WIDTH, _MARK_HEIGHT, _MOVER_HEIGHT = 0.03, 0.02, 1.7
"""In metres. A mover's height is not measured."""

_Fields = dict[str, Any]


def _encode(kind: Any, **fields: Any) -> bytes:
    """Protobuf builds nested messages from dictionaries."""
    return kind(**fields).SerializeToString()


def _xyz(x: float, y: float, z: float = 0.0) -> _Fields:
    return {"x": x, "y": y, "z": z}


def _pose(x: float, y: float, yaw: float = 0.0, z: float = 0.0) -> _Fields:
    return {"position": _xyz(x, y, z), "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}


def _upright(pose: _Fields, size: tuple[float, float, float], colour: _Fields) -> _Fields:
    """A cube or a cylinder that stands on the floor."""
    pose["position"]["z"] = size[2] / 2
    return {"pose": pose, "size": _xyz(*size), "color": colour}


def _disc(centre: tuple[float, float], radius: float, height: float, colour: _Fields) -> _Fields:
    shape = _upright(_pose(*centre), (2 * radius, 2 * radius, height), colour)
    return {**shape, "bottom_scale": 1.0, "top_scale": 1.0}


def _line(path: Array, colour: _Fields) -> _Fields:
    points = [_xyz(x, y, _MARK_HEIGHT) for x, y, *_ in path.tolist()]
    return {"type": "LINE_STRIP", "pose": _pose(0.0, 0.0), "thickness": _LINE_WIDTH, "points": points, "color": colour}


def _update(timestamp: _Fields, name: str, **shapes: list[_Fields]) -> bytes:
    """One entity, which replaces the last of its name."""
    return _encode(SceneUpdate, entities=[{"timestamp": timestamp, "frame_id": _FRAME, "id": name, **shapes}])


def _map(timestamp: _Fields, scene: Scene) -> bytes:
    grid, channels = scene.grid, ("red", "green", "blue", "alpha")
    return _encode(
        Grid,
        timestamp=timestamp,
        frame_id=_FRAME,
        pose=_pose(*grid.origin),
        column_count=len(grid.cells),
        cell_size={"x": grid.resolution, "y": grid.resolution},
        row_stride=len(channels) * len(grid.cells),
        cell_stride=len(channels),
        fields=[{"name": name, "offset": offset, "type": "UINT8"} for offset, name in enumerate(channels)],
        data=PALETTE[grid.cells.T].tobytes(),
    )


def _boxes(timestamp: _Fields, scene: Scene) -> bytes:
    cubes = [_upright(_pose(*box.pose), box.size, _BROWN if box.upright else _RED) for box in scene.boxes]
    movers = [_disc(mover.position, mover.radius, _MOVER_HEIGHT, _RED) for mover in scene.movers]
    return _update(timestamp, "boxes", cubes=cubes, cylinders=movers)


def _plan(timestamp: _Fields, plan: Plan | None, job: Job | None) -> bytes:
    lines = [] if plan is None else [_line(plan.walk, _BLUE), _line(plan.box_path, _BROWN)]
    moves = job.moves if job else ()
    targets = [_disc(move.to.position, move.tolerance.position, _MARK_HEIGHT, _GREEN) for move in moves]
    return _update(timestamp, "plan", lines=lines, cylinders=targets)


class Drawing:
    """Draws what has changed since the last step."""

    def __init__(self, job: Job | None) -> None:
        self._job = job
        self._scene: Scene | None = None
        self._plan: Plan | None = None
        self._mapped_at = -_MAP_INTERVAL_NS

    def update(self, stamp: int, pose: Pose, scene: Scene, plan: Plan | None) -> Iterator[tuple[str, bytes]]:
        """Topics and their encoded messages. ``stamp`` is in nanoseconds."""
        timestamp = {"seconds": stamp // 10**9, "nanos": stamp % 10**9}
        if plan is not self._plan or self._scene is None:
            yield PLAN, _plan(timestamp, plan, self._job)
        if scene is not self._scene:
            frames = {"timestamp": timestamp, "parent_frame_id": _FRAME, "child_frame_id": "robot"}
            position, orientation = _pose(*pose).values()
            yield POSE, _encode(FrameTransform, **frames, translation=position, rotation=orientation)
            yield BOXES, _boxes(timestamp, scene)
            if stamp - self._mapped_at >= _MAP_INTERVAL_NS:
                self._mapped_at = stamp
                yield MAP, _map(timestamp, scene)
        self._scene, self._plan = scene, plan
