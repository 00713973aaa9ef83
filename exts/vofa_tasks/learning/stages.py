"""The three stages of training. Importing this is free, so the command line can use it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol


class Criterion(Protocol):
    def judge(self, evaluate: Callable[..., Any], record: dict[str, Any]) -> tuple[bool, str]:
        """Whether a policy is good enough to build on, and a sentence that says why.

        Args:
            evaluate: Takes a suite and optionally ``cells``, and returns the policy's ``Evaluation``.
            record: The checkpoint's record.
        """


@dataclass(frozen=True)
class Walks:
    force_n: int = 80
    max_falls: float = 0.05
    max_speed_error_mps: float = 0.12

    def judge(self, evaluate: Callable[..., Any], record: dict[str, Any]) -> tuple[bool, str]:
        # A controller that never felt a force is an ablation's point, so it only has to walk.
        force = 0 if "no_force" in record["recipe"] else self.force_n
        (cell,) = evaluate("controller", cells=[f"{force}N"]).cells
        falls, error = 1.0 - cell.rate(), cell.measures.get("speed_error", math.inf)
        return falls < self.max_falls and error <= self.max_speed_error_mps, (
            f"against {force} N, {falls:.1%} falls and {error:.2f} m/s of speed error, "
            f"where {self.max_falls:.0%} and {self.max_speed_error_mps} are allowed"
        )


@dataclass(frozen=True)
class Delivers:
    suite: str = "directions"
    min_success: float = 0.9

    def judge(self, evaluate: Callable[..., Any], record: dict[str, Any]) -> tuple[bool, str]:
        return self.verdict(evaluate(self.suite).overall.rate())

    def verdict(self, success: float) -> tuple[bool, str]:
        return success >= self.min_success, f"{success:.1%} success, where {self.min_success:.0%} is needed"


@dataclass(frozen=True)
class Stage:
    """Code is named by entry points, as Gymnasium does, so that this module imports none of it."""

    name: str
    task: str
    package: str
    env: str
    parent: str | None
    """The stage that this one runs on or learns from. The task's config has a field of that name."""
    criterion: Criterion
    transfer_share: float
    """How long it trains to be carried over to another robot, as a share of its recipe from nothing."""
    adaptation_iterations: int = 0
    """How long it is fine-tuned on a user's scenario; 0 if it is left as it is."""
    export: str | None = None
    """A function of a folder and a checkpoint, which writes the policy for the robot."""
    skrl_cfg: str | None = None

    @property
    def shipped(self) -> Path:
        """The trained checkpoint that comes with the package."""
        return Path(str(files("vofa_assets") / "policies" / f"{self.name}.pt"))

    @property
    def child(self) -> Stage | None:
        return next((stage for stage in STAGES.values() if stage.parent == self.name), None)


STAGES = {
    stage.name: stage
    for stage in (
        Stage("controller", "VOFA-FALCON-v0", "falcon", "common.env:VofaEnv", None, Walks(), transfer_share=0.38),
        Stage(
            "teacher",
            "VOFA-Teacher-v0",
            "teacher",
            "teacher.env:PushEnv",
            "controller",
            Delivers(),
            transfer_share=0.6,
            adaptation_iterations=48,
            skrl_cfg="skrl_ppo_cfg.yaml",
        ),
        Stage(
            "student",
            "VOFA-Student-v0",
            "student",
            "student.env:StudentEnv",
            "teacher",
            Delivers(),
            transfer_share=0.5,
            adaptation_iterations=26,
            export="vofa_tasks.workflows.export:export_bundle",
        ),
    )
}
