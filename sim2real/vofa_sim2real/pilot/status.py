"""How a job stands, and why."""

from typing import Literal

Status = Literal["working", "waiting", "done", "failed"]
Cause = Literal[
    "camera", "pose", "no_box", "blocked", "no_way", "stuck", "tipped", "unconfirmed", "too_large", "time", "stopped"
]
"""Why the pilot waits or has failed, in a word for programs. See docs/jobs.md."""


class JobFailed(Exception):
    """Ends a job: the robot backs off and stands, and then the pilot says ``failed``."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(cause, reason)
        self.cause, self.reason = cause, reason
