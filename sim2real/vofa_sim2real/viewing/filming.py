"""Takes moments from an episode in plain MuJoCo."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..pilot import Pilot
from .clip import Moment, goal_poses
from .pictures import Belief, nearness

if TYPE_CHECKING:
    from ..sim.referee import Referee
    from ..sim.world import World

_XYZW = [0, 1, 2, 4, 5, 6, 3]
"""Reorders a pose of MuJoCo's."""


def pilot_status(status: str, activity: str, reason: str) -> str:
    words = (activity if status == "working" else status).capitalize()
    return f"{words}. {reason}" if reason else words


def belief_of(pilot: Pilot) -> Belief:
    boxes = np.array([(*box.pose, *box.size[:2]) for box in pilot.scene.boxes]).reshape(-1, 5)
    plan, no_path = pilot.plan, np.empty((0, 2))
    return Belief(pilot.scene.grid, boxes, *((plan.walk, plan.box_path[:, :2]) if plan else (no_path, no_path)))


def capture(world: World, lead: Referee | Pilot, with_depth: bool = True) -> Moment:
    """The world as it is now. ``lead`` holds the goals: a push's referee, or a job's pilot."""
    qpos, frame = world.data.qpos, world.camera.last_frame
    moment = Moment(
        world.time,
        qpos[_XYZW],
        qpos[7 : 7 + len(world.episode.robot.joints)].copy(),
        np.array([(*box.xpos, *box.xquat) for box in world.boxes]).reshape(-1, 7)[:, _XYZW],
        people=np.array([person.position for person in world.people]).reshape(-1, 2),
        depth=nearness(frame) if with_depth and frame is not None else None,
    )
    if isinstance(lead, Pilot):
        moment.goals, moment.belief = goal_poses(lead.job.moves), belief_of(lead)
        moment.status = pilot_status(lead.status, lead.activity, lead.reason)
    else:
        moment.goals = np.array([(*lead.goal, 0.0)])
    return moment
