"""Runs a bundle's policy straight in MuJoCo, with no SDK and as fast as it can."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from ..core import t1
from ..core.bundle import Bundle
from ..core.episode import Episode
from ..core.errors import UserError
from ..core.geometry import Pose
from ..core.mjcf import TIMESTEP
from ..core.state import dead_reckon
from .referee import Outcome, Referee
from .world import World

SUBSTEPS = round(t1.CONTROL_DT / TIMESTEP)
STEPS_PER_FRAME = 10
"""The policy takes a frame on every tenth call, so only those are rendered."""


def run_episode(
    bundle: Bundle, episode: Episode, rng: np.random.Generator, on_step: Callable[[World, Referee], None] | None = None
) -> Outcome:
    """Runs one episode to its end. ``rng`` draws the sensors' noise; ``on_step`` is called after each 20 ms."""
    manifest = bundle.manifest
    odometry = None
    if episode.goal_source == "odometry":
        odometry = bundle.odometry
        if odometry is None:
            raise UserError(f"{bundle.path} has no odometry.pt. Use 'goal_source: exact', or export one that has.")
        odometry.reset()
    bundle.policy.reset()
    world = World(episode, manifest.default_pose, rng)
    world.drive(manifest.default_pose, manifest.kp, manifest.kd)
    referee = Referee(world)
    pose = Pose(0.0, 0.0, 0.0)
    kp, kd = np.array(manifest.kp), np.array(manifest.kd)
    # Exposing this many steps early makes each frame arrive just as the policy takes one.
    lead = int(np.ceil(episode.depth_delay / t1.CONTROL_DT - 1e-6))

    for step in itertools.count():
        state = world.sense()
        pose = world.pose if odometry is None else dead_reckon(pose, odometry(*state.inputs), float(state.rpy[2]))
        if (step + lead) % STEPS_PER_FRAME == 0:
            world.expose()
        # The camera was running before the start, on a scene that stood still.
        frame = world.depth() if step == 0 else world.arrived_frame()
        targets = bundle.policy(*state.inputs, pose.to_local(referee.goal), frame)
        if not np.isfinite(targets).all():
            break
        world.send(targets, kp, kd)
        world.step(SUBSTEPS)
        referee.step()
        if on_step is not None:
            on_step(world, referee)
        if referee.outcome is not None:
            break
    return referee.verdict()
