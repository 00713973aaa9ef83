"""Does a job from depth, joints and the IMU: arrays in and out, with no SDK, thread or clock. See docs/jobs.md."""

from .commands import Command, Stand, Student, Walk
from .pilot import Pilot
from .situation import Situation
from .skills import PushSkill

__all__ = ["Command", "Pilot", "PushSkill", "Situation", "Stand", "Student", "Walk"]
