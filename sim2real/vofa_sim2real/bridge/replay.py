"""Feeds a recording to a bundle and compares its targets with the recorded ones."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import t1
from ..core.bundle import Bundle
from ..core.errors import UserError
from ..core.geometry import Array
from ..core.self_test import TOLERANCE
from ..pilot import Pilot
from . import recording
from .tasks import step_pilot


@dataclass(frozen=True)
class Replay:
    """``differences`` is absolute and in radians, shape (steps, joints). ``same_model`` compares the files' hashes."""

    model: str
    same_model: bool
    joint_names: tuple[str, ...]
    differences: Array
    diverged: bool
    """Whether the replay had to end early, as the pilot no longer asked for the work that was recorded."""

    @property
    def matches(self) -> bool:
        return bool(self.differences.max() <= TOLERANCE) and not self.diverged

    def report(self) -> str:
        which = "the same as" if self.same_model else "not"
        lines = [f"Replayed {len(self.differences)} steps through {self.model}, which is {which} the one recorded."]
        if self.diverged:
            lines.append("The pilot then decided otherwise than in the recording, so the rest cannot be replayed.")
        if (largest := self.differences.max()) <= TOLERANCE:
            return "\n".join([*lines, f"The targets match: the largest difference is {largest:.2g} rad."])
        first = int(np.argmax(self.differences.max(axis=1) > TOLERANCE))
        lines.append(
            f"The targets differ by over {TOLERANCE} rad from step {first + 1} ({first * t1.CONTROL_DT:.2f} s)."
        )
        lines.append(f"{'joint':<22}{'mean':>9}{'largest':>9}")
        for name, column in zip(self.joint_names, self.differences.T, strict=True):
            lines.append(f"{name:<22}{column.mean():>9.4f}{column.max():>9.4f}")
        return "\n".join(lines)


def _call_again(bundle: Bundle, run: recording.Run, pilot: Pilot | None, step: dict[str, Any]) -> Array:
    state = recording.state_of(step)
    if pilot is not None and step["call"] == "pilot":
        return step_pilot(pilot, state, step)
    if step["call"] == "hold":
        return (bundle.policy if run.model == "policy.pt" else bundle.controller).hold(*state.inputs)
    if run.model == "policy.pt":
        return bundle.policy(*state.inputs, step["goal"], step["depth"])
    return bundle.controller(*state.inputs, step["velocity"], step["upper_pose"])


def _difference(targets: Array, recorded: Array) -> Array:
    """A fault that repeats itself is a match, and one that does not is the largest of differences."""
    both_failed = ~np.isfinite(targets) & ~np.isfinite(recorded)
    return np.where(both_failed, 0.0, np.nan_to_num(np.abs(targets - recorded), nan=np.inf))


def replay(bundle: Bundle, path: Path) -> Replay:
    """Makes the recorded calls again, with the recorded inputs. The robot's response is not simulated."""
    depth, differences, diverged = None, [], False
    with recording.opened(path, (recording.STEP, recording.DEPTH)) as (run, messages):
        if run.joint_names != bundle.manifest.joint_names:
            raise UserError(f"{path} is of a robot with other joints than that of {bundle.path}. Give its own bundle.")
        bundle.policy.reset()
        bundle.controller.reset()
        pilot = Pilot(bundle, run.job, time_per_move=run.time_limit) if run.job else None
        for topic, message in messages:
            if topic == recording.DEPTH:
                depth = message
            elif message.get("pilot_crashed"):
                # How far the pilot had come in the step that failed is not recorded.
                break
            elif "call" in message:
                try:
                    targets = _call_again(bundle, run, pilot, message | {"depth": depth})
                except ValueError:
                    diverged = True
                    break
                differences.append(_difference(targets, np.array(message["targets"], float)))
                depth = None
        same_model = run.files[run.model] == bundle.manifest.files[run.model]
    if not differences:
        raise UserError(f"{path} ended before the policy was first called. Give the recording of a longer run.")
    return Replay(run.model, same_model, run.joint_names, np.array(differences), diverged)
