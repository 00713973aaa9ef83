"""Rearranges an episode: where its boxes start, and where its goals and obstacles are."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vofa_sim2real.core.episode import Episode
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.job import Target
from vofa_sim2real.core.judge import outline_gap, point_gap
from vofa_sim2real.core.places import ROBOT_RADIUS
from vofa_sim2real.core.scene import MAX_OBSTACLES

MAX_COORDINATE, MAX_TURN = 20.0, 180.0
"""In metres, as in a scenario, and in degrees."""
_NEW_OBSTACLE = (1.0, 0.5, 1.0)


class Thing(NamedTuple):
    kind: str
    """goal, box or obstacle."""
    number: int

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} {self.number + 1}"


def things(episode: Episode) -> dict[Thing, Pose]:
    """All that can be moved. The yaw of a goal is NaN if any will do."""
    places = {
        "goal": np.column_stack([episode.goals, episode.goal_yaws]).tolist(),
        "box": [box.footprint for box in episode.boxes],
        "obstacle": episode.obstacles.tolist(),
    }
    return {Thing(kind, i): Pose(*place[:3]) for kind, each in places.items() for i, place in enumerate(each)}


def check_limits(x: float, y: float, degrees: float) -> None:
    limits = (("Ahead", x, MAX_COORDINATE, " m"), ("Left", y, MAX_COORDINATE, " m"), ("Turn", degrees, MAX_TURN, "°"))
    for name, value, limit, unit in limits:
        if not abs(value) <= limit:
            raise UserError(f"{name} is {value:g}{unit}; give -{limit:g} to {limit:g}{unit}.")


def _check_clear(episode: Episode, thing: Thing) -> None:
    outlines = {Thing("box", i): np.array(box.footprint) for i, box in enumerate(episode.boxes)}
    outlines |= {Thing("obstacle", i): obstacle for i, obstacle in enumerate(episode.obstacles)}
    outline = outlines.pop(thing)
    if point_gap(np.zeros(2), outline) < ROBOT_RADIUS:
        raise UserError(f"{thing} would start on the robot; keep its sides {ROBOT_RADIUS} m from (0, 0).")
    for other, other_outline in outlines.items():
        if "box" in (thing.kind, other.kind) and outline_gap(outline, other_outline) < 0.0:
            raise UserError(f"{thing} would start inside {str(other).lower()}; put it elsewhere.")


def moved(episode: Episode, thing: Thing, pose: Pose) -> Episode:
    """The episode with one thing elsewhere, and its job to match. Raises :class:`UserError` if that cannot be."""
    check_limits(pose.x, pose.y, 0.0)
    number, moves = thing.number, list(episode.listed_moves)
    if thing.kind == "goal":
        goals, yaws = episode.goals.copy(), episode.goal_yaws.copy()
        goals[number], yaws[number] = pose[:2], pose.yaw
        if moves:
            target = Target(position=pose[:2], yaw=None if math.isnan(pose.yaw) else pose.yaw)
            # The student cannot turn a box to a yaw, so then the pilot chooses the skill.
            changes = {"to": target} | ({} if target.yaw is None else {"skill": None})
            moves[number] = replace(moves[number], move=moves[number].move.model_copy(update=changes))
        return replace(episode, goals=goals, goal_yaws=yaws, listed_moves=tuple(moves), impossible=None)
    boxes, obstacles = list(episode.boxes), episode.obstacles.copy()
    if thing.kind == "obstacle":
        obstacles[number, :3] = pose
    else:
        boxes[number] = replace(boxes[number], position=np.array(pose[:2]), yaw=pose.yaw)
        for index, drawn in enumerate(moves):
            if drawn.box == number and not drawn.move.box.again:
                query = drawn.move.box.model_copy(update={"near": pose[:2]})
                moves[index] = replace(drawn, move=drawn.move.model_copy(update={"box": query}))
    episode = replace(episode, boxes=tuple(boxes), obstacles=obstacles, listed_moves=tuple(moves), impossible=None)
    _check_clear(episode, thing)
    return episode


def with_room_of(episode: Episode, other: Episode) -> Episode:
    """The episode with all that can be moved taken from another."""
    names = ("boxes", "obstacles", "goals", "goal_yaws", "listed_moves", "impossible")
    return replace(episode, **{name: getattr(other, name) for name in names})


def with_obstacle(episode: Episode) -> Episode:
    """The episode with one more obstacle, in the first free place to the robot's left."""
    if len(episode.obstacles) >= MAX_OBSTACLES:
        raise UserError(f"A room holds at most {MAX_OBSTACLES} obstacles.")
    taken = np.array([*(box.footprint for box in episode.boxes), *episode.obstacles[:, :5]]).reshape(-1, 5)
    for left in np.arange(1.5, MAX_COORDINATE, 0.5):
        obstacle = np.array([0.0, left, 0.0, *_NEW_OBSTACLE])
        if (outline_gap(obstacle, taken) > 0.0).all():
            return replace(episode, obstacles=np.vstack([episode.obstacles, obstacle]))
    raise UserError("There is no free floor to the robot's left; move something away from there.")
