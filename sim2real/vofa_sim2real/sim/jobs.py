"""Runs the pilot on an episode's job straight in MuJoCo, with no SDK and as fast as it can."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..core.bundle import Bundle
from ..core.episode import Episode
from ..pilot import Pilot
from .direct import SUBSTEPS
from .job_referee import JobOutcome, JobReferee
from .world import World

DEPTH_SIZE = (160, 90)
STEPS_PER_FRAME = 5
"""The camera gives 10 frames a second."""
WATCH_TIME = 2.0
"""Seconds after the pilot's report for which the robot must stay standing, and do no harm."""


def run_job(
    bundle: Bundle, episode: Episode, rng: np.random.Generator, on_step: Callable[[World, Pilot], None] | None = None
) -> JobOutcome:
    """Runs a job until just after the pilot's report, or until harm or the time limit.

    ``rng`` draws the sensors' noise, and ``on_step`` is called after each 20 ms.
    """
    manifest = bundle.manifest
    world = World(episode, manifest.default_pose, rng, DEPTH_SIZE, imu_yaw=rng.uniform(-math.pi, math.pi))
    world.drive(manifest.default_pose, manifest.kp, manifest.kd)
    kp, kd = np.array(manifest.kp), np.array(manifest.kd)
    pilot, referee = Pilot(bundle, episode.job), JobReferee(world)
    end = referee.time_limit

    for step in itertools.count():
        state = world.sense()
        if step % STEPS_PER_FRAME == 0:
            world.expose()
        snapshot = world.arrived_snapshot()
        depth, age = (None, 0.0) if snapshot is None else (world.camera.render(snapshot), world.time - snapshot.time)
        pose = world.pose if episode.pose_tracked else None
        world.send(pilot.step(state.rpy, state.gyro, state.joint_pos, state.joint_vel, depth, age, pose), kp, kd)
        if pilot.status in ("done", "failed"):
            end = referee.note_report() + WATCH_TIME
        world.step(SUBSTEPS)
        referee.step()
        if on_step is not None:
            on_step(world, pilot)
        if referee.harm is not None or referee.time >= end:
            break
    return referee.verdict(pilot.status, pilot.cause, pilot.reason)
