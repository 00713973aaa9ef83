"""Streams of sensor readings with the truth beside them, from a simulated robot that is steered by that truth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from vofa_sim2real.core.bundle import Bundle
from vofa_sim2real.core.episode import Episode
from vofa_sim2real.core.geometry import Array, Pose, wrap_angle
from vofa_sim2real.core.state import State
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.sim.direct import SUBSTEPS
from vofa_sim2real.sim.world import World

Errand = Literal["tour", "push", "student"]
DEPTH_SIZE, STEPS_PER_FRAME = (160, 90), 5
TOUR_LENGTH, PUSH_LENGTH = 15.0, 2.5
_LONGEST = 70.0
"""Seconds."""
_STAND_OFF = 0.8
_STILL = (0.0, 0.0, 0.0)

_Command = tuple[tuple[float, float, float], tuple[float, float]] | None
"""A velocity, and the head's yaw and pitch; or None for the student."""


class Truth(NamedTuple):
    pose: Pose
    boxes: list[Pose]
    people: list[Array]


class Step(NamedTuple):
    state: State
    velocity: Array
    pose: Pose
    depth: Array | None
    depth_age: float
    truth: Truth | None
    """When ``depth`` was taken."""


def _bearing(world: World, point: Array) -> float:
    x, y = world.pose.to_local(point)
    return math.atan2(y, x)


def _look_round() -> Iterator[_Command]:
    times = np.arange(0.0, 3.6, CONTROL_DT)
    yaws = np.interp(times, [0.2, 0.7, 1.8, 2.1, 3.2, 3.6], [0.0, -0.9, 0.9, 0.9, -0.9, 0.0])
    pitches = np.interp(times, [0.0, 1.7, 2.1, 3.2, 3.6], [0.0, 0.0, 0.8, 0.8, 0.4])
    for head in zip(yaws, pitches, strict=True):
        yield _STILL, head


def _walk(world: World, point: Array, yaw: float | None = None, within: float = 0.3) -> Iterator[_Command]:
    """To a point and, if given, a yaw, with the head turned towards the first box."""
    while True:
        offset = world.pose.to_local(point)
        distance = math.hypot(*offset)
        turn = _bearing(world, point) if yaw is None or distance > 0.8 else wrap_angle(yaw - world.pose.yaw)
        if distance < within and (yaw is None or abs(turn) < 0.12):
            return
        x, y = offset / distance * min(0.5, 0.15 + distance) * max(math.cos(turn), 0.2)
        head_yaw = float(np.clip(_bearing(world, world.box.xpos[:2]), -0.7, 0.7))
        yield (x, float(np.clip(y, -0.25, 0.25)), float(np.clip(1.5 * turn, -0.7, 0.7))), (head_yaw, 0.3)


def _tour(world: World) -> Iterator[_Command]:
    """Round and round the first box."""
    centre, radius = world.box.xpos[:2].copy(), math.hypot(*world.episode.box_size[:2]) / 2 + 0.8
    angle, walked = math.atan2(-centre[1], -centre[0]), 0.0
    while walked < TOUR_LENGTH:
        start = world.pose[:2]
        yield from _walk(world, centre + radius * np.array([math.cos(angle), math.sin(angle)]))
        angle, walked = angle + 0.5, walked + math.dist(start, world.pose[:2])


def _push(world: World) -> Iterator[_Command]:
    """On the face of the first box that is towards the robot."""
    box = world.box_pose(0)
    quarters = round((math.atan2(box.y, box.x) - box.yaw) / (math.pi / 2))
    half = world.episode.box_size[quarters % 2] / 2

    def face() -> Pose:
        x, y, yaw = world.box_pose(0)
        return Pose(x, y, yaw + quarters * math.pi / 2)

    yield from _walk(world, face().to_parent((-half - _STAND_OFF, 0.0)), face().yaw, 0.12)
    while math.dist(box[:2], face()[:2]) < PUSH_LENGTH and not any(b.kind == "obstacle" for _, b in world.touches):
        aside, turn = face().to_local(world.pose[:2])[1], wrap_angle(face().yaw - world.pose.yaw)
        yield (0.45, float(np.clip(-1.5 * aside, -0.2, 0.2)), float(np.clip(1.5 * turn, -0.5, 0.5))), (0.0, 0.45)


def _script(world: World, errand: Errand) -> Iterator[_Command]:
    yield from _look_round()
    if errand == "student":
        while math.dist(world.box.xpos[:2], world.episode.goals[0]) > 0.3 and world.time < 30.0:
            yield None
    else:
        yield from _tour(world) if errand == "tour" else _push(world)
    if errand != "tour":
        yield from [((-0.3, 0.0, 0.0), (0.0, 0.45))] * 80
    yield from [(_STILL, (0.0, 0.45))] * 75


def record(
    bundle: Bundle, episode: Episode, errand: Errand, rng: np.random.Generator, size: tuple[int, int] = DEPTH_SIZE
) -> list[Step] | None:
    """The robot looks round, runs its errand and stands. None if it falls or does not finish."""
    manifest, policy, odometry = bundle.manifest, bundle.policy, bundle.odometry
    assert odometry is not None
    policy.reset()
    odometry.reset()
    world = World(episode, manifest.default_pose, rng, size, imu_yaw=rng.uniform(-math.pi, math.pi))
    world.drive(manifest.default_pose, manifest.kp, manifest.kd)
    world.start()
    upper, head = np.array(manifest.push_pose), episode.robot.joint_ids("head")
    if episode.box_size[2] < 0.6:
        upper[episode.robot.joint_ids("shoulder_pitch")] += 0.55
    steps, truths = [], {}
    for command in _script(world, errand):
        state = world.sense()
        if len(steps) % STEPS_PER_FRAME == 0:
            world.expose()
            boxes = [world.box_pose(index) for index in range(len(episode.boxes))]
            truths[world.time] = Truth(world.pose, boxes, [np.array(person.position) for person in world.people])
        depth, age, truth = None, 0.0, None
        if (snapshot := world.arrived_snapshot()) is not None:
            depth, age, truth = world.camera.render(snapshot), world.time - snapshot.time, truths[snapshot.time]
        steps.append(Step(state, odometry.forward(*state.inputs), world.pose, depth, age, truth))
        if command is None:
            targets = policy.forward(*state.inputs, world.pose.to_local(episode.goals[0]), depth)
        else:
            velocity, upper[head] = command
            targets = policy.walk(*state.inputs, velocity, upper)
        world.send(targets, manifest.kp, manifest.kd)
        world.move_people(CONTROL_DT)
        world.step(SUBSTEPS)
        if world.has_fallen or world.time > _LONGEST:
            return None
    return steps
