"""The three stages of training. Importing this is free, so the command line can use it."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path


@dataclass(frozen=True)
class Stage:
    name: str
    task: str
    package: str
    env: str
    parent: str | None

    @property
    def shipped(self) -> Path:
        """The trained checkpoint that comes with the package."""
        return Path(str(files("vofa_assets") / "policies" / f"{self.name}.pt"))


STAGES = {
    stage.name: stage
    for stage in (
        Stage("controller", "VOFA-FALCON-v0", "falcon", "common.env:VofaEnv", None),
        Stage("teacher", "VOFA-Teacher-v0", "teacher", "teacher.env:PushEnv", "controller"),
        Stage("student", "VOFA-Student-v0", "student", "student.env:StudentEnv", "teacher"),
    )
}
