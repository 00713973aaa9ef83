"""Plans walks and pushes on the map. A :class:`Planner` keeps no state, and its requests and results can be pickled."""

from .plan import Figure, Plan, Push, Refusal, Request, Task
from .planner import Planner

__all__ = ["Figure", "Plan", "Planner", "Push", "Refusal", "Request", "Task"]
