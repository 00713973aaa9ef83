"""Jobs: which boxes the operator wants moved, and where to. A job is all that the pilot is told.

Units are SI. Positions are in the robot's starting frame (x ahead, y left), or the room's if the robot is tracked.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError, field_validator, model_validator

from .errors import UserError
from .judge import GOAL_RADIUS
from .schema import Section, explain, number, read_documents, vector

MAX_MOVES = 16
MAX_COORDINATE = 50.0
"""Metres from the origin, along each axis."""
NEAR_RADIUS = 0.5
"""A box's centre must lie within this many metres of ``near``."""
TIME_PER_MOVE = 120.0
"""Seconds that a job has for each of its moves."""

_Coordinate = Annotated[float, number(-MAX_COORDINATE, MAX_COORDINATE, "m")]
_Position = Annotated[tuple[_Coordinate, _Coordinate], vector("x", "y")]
_Side = Annotated[float, number(0.2, 2.0, "m")]
_Size = Annotated[tuple[_Side, _Side, _Side], vector("length", "width", "height")]


class BoxQuery(Section):
    """Which box a move means: the one ``near`` a point, that of the move before (``again``), or the nearest ahead."""

    near: _Position | None = None
    size: _Size | None = None
    """Without it, the box is measured."""
    again: bool = False

    @model_validator(mode="after")
    def _check(self) -> BoxQuery:
        if self.again and (self.near is not None or self.size is not None):
            raise ValueError("'again' means the box of the move before, so leave out 'near' and 'size'.")
        return self


class Target(Section):
    """Where the box's centre is to be. ``yaw`` is that of its length, modulo its symmetry; without it, any."""

    position: _Position
    yaw: Annotated[float, number(-2 * math.pi, 2 * math.pi, "rad")] | None = None


class Tolerance(Section):
    """How far from its target a box may be left."""

    position: Annotated[float, number(0.02, 2.0, "m")] = 0.15
    yaw: Annotated[float, number(0.02, math.pi / 2, "rad")] = 0.175


class Move(Section):
    """One box to one place. Without a ``skill``, the pilot chooses."""

    box: BoxQuery = BoxQuery()
    to: Target
    tolerance: Tolerance = Tolerance()
    skill: Literal["student", "geometric"] | None = None

    @model_validator(mode="after")
    def _check(self) -> Move:
        if self.skill == "student" and self.to.yaw is not None:
            raise ValueError("the student cannot turn a box to a yaw. Leave out 'yaw', or 'skill'.")
        return self


class Job(Section):
    """Moves, which the pilot may reorder. Those of one box keep their order."""

    moves: tuple[Move, ...]

    @field_validator("moves", mode="before")
    @classmethod
    def _check_list(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            raise ValueError("expected a list, even of one entry: put each on a line of its own, after '- '.")
        if not 1 <= len(value) <= MAX_MOVES:
            raise ValueError(f"it has {len(value)} moves; give 1 to {MAX_MOVES}.")
        return value

    @model_validator(mode="after")
    def _check_boxes(self) -> Job:
        if self.moves[0].box.again:
            raise ValueError("the first move has no move before it, so its box cannot be 'again'. Give 'near'.")
        for index, move in enumerate(self.moves[1:], start=2):
            if move.box.near is None and not move.box.again:
                raise ValueError(f"move {index} does not say which box. Give it 'near: [x, y]' or 'again: true'.")
        return self

    @property
    def final_moves(self) -> tuple[int, ...]:
        """The index of each box's last move, which says where the job leaves it."""
        moved_again = [move.box.again for move in self.moves[1:]] + [False]
        return tuple(index for index, again in enumerate(moved_again) if not again)


def job_from_goals(goals: Iterable[Sequence[float]]) -> Job:
    """What ``--goal X Y`` means: the student takes the nearest box ahead to each point in turn."""
    moves = [
        {
            "box": {"again": index > 0},
            "to": {"position": list(goal)},
            "tolerance": {"position": GOAL_RADIUS},
            "skill": "student",
        }
        for index, goal in enumerate(goals)
    ]
    try:
        return Job.model_validate({"moves": moves})
    except ValidationError as error:
        raise UserError(f"These goals are not a valid job:\n{explain(error)}") from None


def load_job(path: str | Path) -> Job:
    """Reads a job from a file of one YAML document."""
    path = Path(path)
    documents = read_documents(path, "job")
    if len(documents) > 1:
        raise UserError(f"{path} has {len(documents)} documents, and a job is one. List every move under 'moves'.")
    try:
        return Job.model_validate(documents[0])
    except ValidationError as error:
        raise UserError(f"{path} is not a valid job:\n{explain(error)}") from None
