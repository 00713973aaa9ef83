"""Random storerooms, each with a job of one kind in it.

A layout is drawn in the job's own frame, in which the first box starts at the origin and is to go along +x. It is then
furnished, walled, mirrored at random, and moved into the robot's starting frame. Lengths are in metres.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .clutter import WALL_HEIGHT, WALL_THICKNESS, Cuboid, draw_clutter
from .geometry import Array, Pose, wrap_angle
from .places import overlaps_any
from .scene import NUM_WALLS, Clutter, Layout

AISLE_WIDTH = 2.0
DOOR_WIDTH = 1.6
PALLET_HEIGHT = 0.15
ROW_GAP = 0.3
NUM_BOXES = {"row": 3}
"""How many boxes of their own sizes a layout has, if not one."""
_FURNISHING = Clutter(count=(4, 8), clearance=2.0)
"""The clearance lets the robot walk round the largest box."""

_Sizes = Sequence[Array]
_Rng = np.random.Generator


@dataclass
class Room:
    """The first boxes are to go to ``targets``. Any box beyond those is like the first, and is to stay."""

    robot: Pose
    boxes: list[Pose]
    targets: list[Pose]
    obstacles: list[Cuboid] = field(default_factory=list)
    keep_clear: list[tuple[float, float]] = field(default_factory=list)
    """Points that furniture must stand back from, besides the robot, the boxes and the targets."""
    person_path: list[tuple[float, float]] = field(default_factory=list)
    partition: tuple[float, float] | None = None
    """The x of a wall across the whole room, and the width of its door, which is at y = 0."""


def _any_yaw(rng: _Rng) -> float:
    return rng.uniform(-math.pi, math.pi)


def _robot(rng: _Rng, distance: float, side: float, look: float = 0.6) -> Pose:
    """``distance`` from the origin, within ``side`` radians of -x, and facing within ``look`` radians of the origin."""
    heading = rng.uniform(-side, side)
    return Pose(-distance * math.cos(heading), -distance * math.sin(heading), heading + rng.uniform(-look, look))


def _park(sizes: _Sizes, rng: _Rng) -> Room:
    target = Pose(rng.uniform(2.5, 3.5), 0.0, _any_yaw(rng))
    return Room(_robot(rng, rng.uniform(1.8, 2.6), math.pi), [Pose(0.0, 0.0, _any_yaw(rng))], [target])


def _far(sizes: _Sizes, rng: _Rng) -> Room:
    room = _park(sizes, rng)
    room.robot = _robot(rng, rng.uniform(5.0, 5.5), math.pi)
    return room


def _behind(sizes: _Sizes, rng: _Rng) -> Room:
    room = _park(sizes, rng)
    x, y, yaw = _robot(rng, rng.uniform(2.0, 4.0), math.pi, look=1.0)
    room.robot = Pose(x, y, yaw + math.pi)
    return room


def _round(size: tuple[float, float, float], rng: _Rng) -> Room:
    """An obstacle of this size lies across the straight line from the box to its target."""
    length, y = rng.uniform(4.8, 5.6), rng.uniform(-0.3, 0.3)
    obstacle = (length / 2 + rng.uniform(-0.2, 0.2), y, math.pi / 2 + rng.uniform(-0.3, 0.3), *size)
    ends = [(length / 2, y + side * (size[0] / 2 + 0.5)) for side in (-1.0, 1.0)]
    robot = _robot(rng, rng.uniform(1.8, 2.6), math.pi / 2)
    return Room(robot, [Pose(0.0, 0.0, _any_yaw(rng))], [Pose(length, 0.0, _any_yaw(rng))], [obstacle], ends)


def _shelf(sizes: _Sizes, rng: _Rng) -> Room:
    return _round((rng.uniform(1.2, 2.2), rng.uniform(0.35, 0.5), rng.uniform(1.6, 2.2)), rng)


def _pallet(sizes: _Sizes, rng: _Rng) -> Room:
    return _round((rng.uniform(1.0, 1.2), rng.uniform(0.8, 1.0), PALLET_HEIGHT), rng)


def _aisle(sizes: _Sizes, rng: _Rng) -> Room:
    length = rng.uniform(3.0, 4.0)
    start, end = -rng.uniform(0.5, 2.5), length + rng.uniform(0.5, 1.5)
    shelves: list[Cuboid] = []
    for side in (-1.0, 1.0):
        depth = rng.uniform(0.35, 0.6)
        shelves.append(((start + end) / 2, side * (AISLE_WIDTH + depth) / 2, 0.0, end - start, depth, 2.0))
    box = Pose(0.0, rng.uniform(-0.15, 0.15), rng.uniform(-0.2, 0.2))
    robot = _robot(rng, rng.uniform(1.8, 2.6), 0.1)
    return Room(robot, [box], [Pose(length, rng.uniform(-0.15, 0.15), 0.0)], shelves, [(end - 1.0, 0.0)])


def _through_partition(door_width: float, rng: _Rng) -> Room:
    x = rng.uniform(2.4, 3.0)
    box = Pose(0.0, rng.uniform(-1.0, 1.0), _any_yaw(rng))
    target = Pose(x + rng.uniform(2.4, 3.0), rng.uniform(-1.0, 1.0), _any_yaw(rng))
    robot = _robot(rng, rng.uniform(2.2, 2.8), 0.7, look=0.3)
    return Room(robot, [box], [target], keep_clear=[(x, 0.0)], partition=(x, door_width))


def _door(sizes: _Sizes, rng: _Rng) -> Room:
    return _through_partition(DOOR_WIDTH, rng)


def _two_boxes(sizes: _Sizes, rng: _Rng) -> Room:
    room = _park(sizes, rng)
    room.robot = _robot(rng, rng.uniform(2.2, 2.8), 0.5)
    room.boxes.append(Pose(rng.uniform(-0.3, 0.5), rng.uniform(1.8, 2.4), _any_yaw(rng)))
    return room


def _wall(sizes: _Sizes, rng: _Rng) -> Room:
    """The box goes to a place against a wall: along that wall in half of the rooms, and from the open in the rest."""
    length, face = rng.uniform(2.0, 3.0), sizes[0][1] / 2 + rng.uniform(0.02, 0.05)
    wall = (length / 2 - 0.5, face + WALL_THICKNESS / 2, 0.0, length + 5.0, WALL_THICKNESS, WALL_HEIGHT)
    box = Pose(0.0, 0.0, 0.0) if rng.random() < 0.5 else Pose(0.0, -rng.uniform(1.8, 2.4), _any_yaw(rng))
    x, y = -rng.uniform(1.8, 2.4), box.y - rng.uniform(0.5, 1.5)
    robot = Pose(x, y, math.atan2(box.y - y, -x) + rng.uniform(-0.6, 0.6))
    return Room(robot, [box], [Pose(length, 0.0, 0.0)], [wall], [(-1.0, 0.0), (length, 0.0)])


def _person(sizes: _Sizes, rng: _Rng) -> Room:
    length = rng.uniform(3.3, 3.8)
    x, slant = rng.uniform(2.5, 2.9), rng.uniform(-0.4, 0.4)
    path = [(x + slant, 1.75), (x, rng.uniform(-0.2, 0.2)), (x - slant, -1.75)]
    robot = _robot(rng, rng.uniform(1.8, 2.4), 0.6)
    return Room(robot, [Pose(0.0, 0.0, _any_yaw(rng))], [Pose(length, 0.0, _any_yaw(rng))], person_path=path)


def _row(sizes: _Sizes, rng: _Rng) -> Room:
    x, widths = rng.uniform(2.8, 3.4), np.array([size[1] for size in sizes])
    centres = np.cumsum(widths + ROW_GAP) - widths / 2
    targets = [Pose(x, y, 0.0) for y in (centres - centres.mean()).tolist()]
    lanes = rng.permutation([-2.3, 0.0, 2.3]).tolist()
    boxes = [Pose(rng.uniform(-0.4, 0.4), y + rng.uniform(-0.2, 0.2), _any_yaw(rng)) for y in lanes]
    return Room(_robot(rng, rng.uniform(2.4, 3.0), 0.3), boxes, targets)


def _walled_off(sizes: _Sizes, rng: _Rng) -> Room:
    """The target is beyond a wall with no door in half of the rooms, and in a closed pen in the rest."""
    if rng.random() < 0.5:
        return _through_partition(0.0, rng)
    x, half, height = rng.uniform(3.8, 4.4), rng.uniform(0.9, 1.2), rng.uniform(1.0, 2.0)
    pen = Pose(x, 0.0, _any_yaw(rng))
    walls: list[Cuboid] = []
    for side in range(NUM_WALLS):
        yaw = pen.yaw + side * math.pi / 2
        centre_x, centre_y = Pose(x, 0.0, yaw).to_parent((0.0, half))
        walls.append((centre_x, centre_y, yaw, 2 * half + WALL_THICKNESS, WALL_THICKNESS, height))
    robot = _robot(rng, rng.uniform(1.8, 2.6), math.pi / 2)
    return Room(robot, [Pose(0.0, 0.0, _any_yaw(rng))], [pen], walls, [wall[:2] for wall in walls])


_LAYOUTS: dict[Layout, Callable[[_Sizes, _Rng], Room]] = {
    "park": _park,
    "far": _far,
    "behind": _behind,
    "shelf": _shelf,
    "pallet": _pallet,
    "aisle": _aisle,
    "door": _door,
    "two_boxes": _two_boxes,
    "wall": _wall,
    "person": _person,
    "row": _row,
    "walled_off": _walled_off,
}


def _furnish(room: Room, rng: _Rng) -> list[Cuboid]:
    """The layout's obstacles, then furniture, then the walls."""
    points = [pose[:2] for pose in (room.robot, *room.boxes, *room.targets)] + room.keep_clear
    drawn = draw_clutter(_FURNISHING, points, rng, room_yaw=0.0)
    furniture, walls, fixtures = drawn[:-NUM_WALLS], drawn[-NUM_WALLS:], list(room.obstacles)
    if room.partition is not None:
        x, door_width = room.partition
        for end in (walls[1][1], walls[3][1]):
            start = math.copysign(door_width / 2, end)
            fixtures.append((x, (start + end) / 2, math.pi / 2, abs(end - start), WALL_THICKNESS, WALL_HEIGHT))
    furniture = [item for item in furniture if not overlaps_any(item, fixtures)]
    return fixtures + furniture + walls


def draw_room(layout: Layout, sizes: _Sizes, rng: _Rng) -> Room:
    """A furnished room for boxes of these sizes, in the robot's starting frame."""
    room = _LAYOUTS[layout](sizes, rng)
    obstacles = _furnish(room, rng)
    mirror = 1.0 if rng.random() < 0.5 else -1.0

    def in_start_frame(x: float, y: float, yaw: float = 0.0) -> Pose:
        ahead, left = room.robot.to_local((x, y)).tolist()
        return Pose(ahead, mirror * left, mirror * wrap_angle(yaw - room.robot.yaw))

    return Room(
        Pose(0.0, 0.0, 0.0),
        [in_start_frame(*pose) for pose in room.boxes],
        [in_start_frame(*pose) for pose in room.targets],
        [(*in_start_frame(*item[:3]), *item[3:]) for item in obstacles],
        person_path=[in_start_frame(*point)[:2] for point in room.person_path],
    )
