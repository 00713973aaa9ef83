"""Episodes: concrete values drawn from a scenario, which any simulator can then build."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .clutter import draw_clutter
from .conditions import DepthFault
from .geometry import Array
from .job import BoxQuery, Job, Move, Target, Tolerance
from .judge import GOAL_RADIUS, point_gap
from .places import ROBOT_RADIUS, draw_each, draw_place
from .placing import (
    DrawnBox,
    DrawnMove,
    DrawnPerson,
    draw_box,
    draw_moves,
    draw_person,
    draw_storeroom,
    make_box,
    place_box,
)
from .robot import RobotSpec
from .scenario import Impossible, Scenario
from .t1 import T1

GRAVITY = 9.81
CAMERA_POSITION_ERROR = 0.03
CAMERA_RPY_ERROR = (math.radians(2.0), math.radians(5.0), math.radians(5.0))
"""The largest mounting errors, in metres along each axis and in radians (VOFA Sec. III-D)."""
_NUM_STEPS, _STEP_SIDE, _STEP_SCATTER = 12, (0.4, 1.2), 1.5
"""Slabs on a floor with steps; their sides, and how far they lie from the path, in metres."""


@dataclass(frozen=True, eq=False)
class Episode:
    """SI units, in the robot's starting frame. J is the number of joints."""

    boxes: tuple[DrawnBox, ...]
    goals: Array
    """The first box's goals in turn, or the moves' targets, shape (G, 2)."""
    goal_yaws: Array
    """Shape (G,); NaN where any will do."""
    goal_tolerances: Array
    """In position and in yaw, shape (G, 2)."""
    listed_moves: tuple[DrawnMove, ...]
    """Empty if the scenario has goals instead."""
    impossible: Impossible | None
    shoves: Array
    """Time and speed, earliest first, shape (S, 2). A positive speed is to the left of the box-to-goal line."""
    obstacles: Array
    """x, y, yaw, length, width, height, shape (K, 6): the listed ones, then furniture, then walls."""
    people: tuple[DrawnPerson, ...]

    robot: RobotSpec
    motor_strength: float
    """From 0, weak, to 1, strong."""
    joint_friction: Array
    """In N m, shape (J,)."""
    armature_scale: Array
    """Shape (J,)."""
    trunk_com: Array
    """The shift of the trunk's centre of mass, shape (3,)."""
    head_payload: float
    command_delay: float
    """The delay at the start. It is drawn again from ``command_delay_range``, every ``delay_period`` on average."""
    command_delay_range: tuple[float, float]
    delay_period: float
    """Infinite if the delay never changes."""
    encoder_offset: Array
    """What each encoder reads, less the true angle, shape (J,)."""
    imu_tilt: Array
    """The IMU's roll and pitch in the trunk."""
    yaw_drift: float
    """Of the IMU, in rad/s."""
    goal_source: str
    pose_tracked: bool
    """Whether the pilot is told where the robot is."""

    foot_friction: float
    floor_softness: float
    gravity: Array
    """Shape (3,). The floor is always z = 0, so a slope tilts this instead."""
    floor_steps: Array
    """Low slabs, laid out like ``obstacles``, which the feet step on and boxes slide over."""
    floor_glossy: bool

    depth_delay: float
    frame_loss: float
    min_depth: float
    camera_position: Array
    camera_rpy: Array
    """With ``camera_position``, the true mount in the head link, mounting error included."""
    camera_fov: tuple[float, float]
    """Of the trained view: horizontal, vertical."""
    sensor_fov: tuple[float, float]
    """The middle part of that view which the camera sees."""
    stereo_faults: bool
    stereo_baseline: float
    disparity_noise: float
    depth_fault: DepthFault | None
    depth_fault_time: float

    @property
    def box_size(self) -> Array:
        return self.boxes[0].size

    @property
    def box_mass(self) -> float:
        return self.boxes[0].mass

    @property
    def box_friction(self) -> float:
        return self.boxes[0].friction

    @property
    def box_com(self) -> Array:
        return self.boxes[0].com

    @property
    def box_position(self) -> Array:
        return self.boxes[0].position

    @property
    def box_yaw(self) -> float:
        return self.boxes[0].yaw

    @property
    def moves(self) -> tuple[DrawnMove, ...]:
        """The job's moves. Goals are moves of the first box: by the student, unless they ask more than it can do."""
        if self.listed_moves:
            return self.listed_moves
        first = BoxQuery(near=tuple(self.box_position)) if len(self.boxes) > 1 else BoxQuery()
        moves: list[DrawnMove] = []
        for (x, y), yaw, (radius, angle) in zip(self.goals, self.goal_yaws, self.goal_tolerances, strict=True):
            move = Move(
                box=BoxQuery(again=True) if moves else first,
                to=Target(position=(x, y), yaw=None if math.isnan(yaw) else yaw),
                tolerance=Tolerance(position=radius, yaw=angle),
                skill="student" if math.isnan(yaw) and radius >= GOAL_RADIUS else None,
            )
            moves.append(DrawnMove(move, 0 if self.boxes else None))
        return tuple(moves)

    @property
    def job(self) -> Job:
        """All that the pilot is told."""
        return Job(moves=tuple(drawn.move for drawn in self.moves))


def episode_rng(seed: int, cell_name: str, index: int) -> np.random.Generator:
    """The random numbers of one episode, whichever others are drawn and in whatever order."""
    return np.random.default_rng([seed % 2**64, zlib.crc32(cell_name.encode(errors="replace")), index])


def shove_speed(friction: float, distance: float) -> float:
    """The speed from which a box slides ``distance`` metres."""
    return math.sqrt(2 * friction * GRAVITY * distance)


def _draw_robot(scenario: Scenario, robot: RobotSpec, rng: np.random.Generator) -> dict[str, Any]:
    sensors, variation, count = scenario.sensors, robot.variation, len(robot.joints)
    most_friction = [joint.motor.friction for joint in robot.joints]
    errors = rng.uniform(-1.0, 1.0, count + 6)
    delays = sensors.command_delay or variation.command_delay
    return {
        "robot": robot,
        "motor_strength": rng.uniform(*scenario.motors.strength),
        "joint_friction": rng.uniform(*scenario.motors.friction, count) * most_friction,
        "armature_scale": rng.uniform(*variation.armature_scale, count),
        "trunk_com": errors[:3] * variation.trunk_com,
        "imu_tilt": errors[3:5] * sensors.largest_imu_tilt(robot),
        "yaw_drift": float(errors[5]) * sensors.yaw_drift,
        "encoder_offset": errors[6:] * sensors.largest_encoder_offset(robot),
        "command_delay_range": delays,
        "delay_period": variation.delay_period if variation.delay_period and delays[0] < delays[1] else math.inf,
    }


def _draw_floor(
    scenario: Scenario, robot: RobotSpec, path: Sequence[Sequence[float]], rng: np.random.Generator
) -> dict[str, Any]:
    floor = scenario.floor
    spans = (floor.grip or robot.variation.foot_friction, floor.softness, floor.slope, (0.0, math.tau), floor.steps)
    grip, softness, slope, downhill, height = draw_each(spans, rng)
    steps = np.empty((0, 6))
    if height > 0.0:
        points, along = np.array(path), rng.random((_NUM_STEPS, 1))
        leg = rng.integers(len(path) - 1, size=_NUM_STEPS)
        centres = points[leg] + along * (points[leg + 1] - points[leg])
        centres += rng.uniform(-_STEP_SCATTER, _STEP_SCATTER, centres.shape)
        yaws, sides = rng.uniform(0.0, math.pi, _NUM_STEPS), rng.uniform(*_STEP_SIDE, centres.shape)
        steps = np.column_stack([centres, yaws, sides, np.full(_NUM_STEPS, height)])
        steps = steps[point_gap(np.zeros(2), steps) > ROBOT_RADIUS]
    pull = GRAVITY * math.sin(slope)
    return {
        "foot_friction": grip,
        "floor_softness": softness,
        "gravity": np.array([pull * math.cos(downhill), pull * math.sin(downhill), -GRAVITY * math.cos(slope)]),
        "floor_steps": steps,
        "floor_glossy": rng.random() < floor.glossy,
    }


def draw(scenario: Scenario, rng: np.random.Generator, robot: RobotSpec = T1) -> Episode:
    """Draws every quantity uniformly, for a policy that recorded ``robot``. A box that lands on something is redrawn.

    What a single push needs is drawn from ``rng`` in a fixed order, and all else from a child of it. So a seed gives
    the same box, goals and room whatever the robot, its sensors and the floor.
    """
    (child,) = rng.spawn(1)
    robot = scenario.simulated_robot(robot)
    box, sensors, camera = scenario.box, scenario.sensors, scenario.camera
    cuboid, obstacles = place_box(box, scenario, rng)
    mass, friction, head_payload = draw_each((box.mass, box.friction, scenario.head_payload), rng)
    goals = [draw_place(goal.position, rng) for goal in scenario.goals]
    kicks = [draw_each((shove.time, shove.distance, (-1.0, 1.0)), rng) for shove in scenario.shoves]

    others: list[DrawnBox] = []
    for other in scenario.boxes[1:]:
        taken = [cuboid, *obstacles, *(placed.footprint for placed in others)]
        others.append(draw_box(other, place_box(other, scenario, child, taken)[0], child))
    people = [draw_person(person, child) for person in scenario.people]
    # The first box's centre of mass comes later in the order, and no move depends on it.
    boxes = [make_box(box, cuboid, mass, friction, (0.0, 0.0, 0.0)), *others][: len(scenario.boxes)]
    moves = draw_moves(scenario.moves, boxes, child)
    if scenario.storeroom is not None:
        boxes, moves, obstacles, people = draw_storeroom(scenario.storeroom, box, child)
    if moves:
        goals = [list(drawn.move.to.position) for drawn in moves]
        yaws = [math.nan if drawn.move.to.yaw is None else drawn.move.to.yaw for drawn in moves]
        tolerances = [drawn.move.tolerance for drawn in moves]
    else:
        yaws = [math.nan if goal.yaw is None else child.uniform(*goal.yaw) for goal in scenario.goals]
        tolerances = [goal.tolerance for goal in scenario.goals]
    path = [[0.0, 0.0], *(placed.position.tolist() for placed in boxes), *goals]
    if scenario.clutter is not None:
        obstacles += draw_clutter(scenario.clutter, path, rng)

    model = sensors.stereo_models[int(child.random() * len(sensors.stereo_models))]
    view = (camera.horizontal_fov, camera.vertical_fov)
    own_view = (model.horizontal_fov, model.vertical_fov) if sensors.camera_model else view
    delays = sensors.command_delay or robot.variation.command_delay
    depth_delay, frame_loss, min_depth, command_delay, *com = draw_each(
        (sensors.depth_delay, sensors.frame_loss, sensors.min_depth_range(model, robot), delays, *box.centre_of_mass),
        rng,
    )
    if boxes and scenario.storeroom is None:
        boxes[0].com[:] = com
    sliding = boxes[0].friction if boxes else 0.0
    shoves = [(time, math.copysign(shove_speed(sliding, distance), side)) for time, distance, side in kicks]
    return Episode(
        boxes=tuple(boxes),
        goals=np.array(goals),
        goal_yaws=np.array(yaws),
        goal_tolerances=np.array([(tolerance.position, tolerance.yaw) for tolerance in tolerances]),
        listed_moves=tuple(moves),
        impossible=scenario.impossible,
        shoves=np.array(sorted(shoves)).reshape(-1, 2),
        obstacles=np.array(obstacles).reshape(-1, 6),
        people=tuple(people),
        head_payload=head_payload,
        command_delay=command_delay,
        goal_source=sensors.goal_source,
        pose_tracked=sensors.pose == "tracked",
        depth_delay=depth_delay,
        frame_loss=frame_loss,
        min_depth=min_depth,
        camera_position=rng.uniform(-1.0, 1.0, 3) * CAMERA_POSITION_ERROR + camera.position,
        camera_rpy=rng.uniform(-1.0, 1.0, 3) * CAMERA_RPY_ERROR + camera.rpy,
        camera_fov=view,
        sensor_fov=(min(view[0], own_view[0]), min(view[1], own_view[1])),
        stereo_faults=child.random() < sensors.stereo_fault_share(robot),
        stereo_baseline=model.baseline,
        disparity_noise=model.disparity_noise,
        depth_fault=sensors.depth_fault,
        depth_fault_time=child.uniform(*sensors.depth_fault_time),
        **_draw_robot(scenario, robot, child),
        **_draw_floor(scenario, robot, path, child),
    )
