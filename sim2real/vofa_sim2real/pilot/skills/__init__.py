"""Motions of the robot. Each is a generator that reads the situation and yields one command for each control step."""

from __future__ import annotations

from typing import Protocol

from ..commands import Motion
from ..planning import Push, Task
from ..situation import Situation
from .geometric import geometric_push
from .student import student_push


class PushSkill(Protocol):
    """Pushes ``task.box`` along ``push``, from a start behind it, and ends when it is there or cannot go on.

    The guard may close the generator at any step. The pilot then backs off, judges and plans again.
    """

    def __call__(self, situation: Situation, task: Task, push: Push, /) -> Motion: ...


PUSH_SKILLS: dict[str, PushSkill] = {"student": student_push, "geometric": geometric_push}
