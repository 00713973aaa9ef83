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
from ..core.self_test import TOLERANCE, call
from . import recording


@dataclass(frozen=True)
class Replay:
    """``differences`` is absolute and in radians, shape (steps, 23). ``same_model`` compares the files' hashes."""

    model: str
    same_model: bool
    differences: Array

    @property
    def matches(self) -> bool:
        return bool(self.differences.max() <= TOLERANCE)

    def report(self) -> str:
        steps = len(self.differences)
        which = "the same as" if self.same_model else "not"
        lines = [f"Replayed {steps} steps through {self.model}, which is {which} the one recorded."]
        if self.matches:
            return f"{lines[0]}\nThe targets match: the largest difference is {self.differences.max():.2g} rad."
        first = int(np.argmax(self.differences.max(axis=1) > TOLERANCE))
        lines.append(
            f"The targets differ by over {TOLERANCE} rad from step {first + 1} ({first * t1.CONTROL_DT:.2f} s)."
        )
        lines.append(f"{'joint':<22}{'mean':>9}{'largest':>9}")
        for name, column in zip(t1.JOINT_NAMES, self.differences.T, strict=True):
            lines.append(f"{name:<22}{column.mean():>9.4f}{column.max():>9.4f}")
        return "\n".join(lines)


def replay(bundle: Bundle, path: Path) -> Replay:
    """Makes the recorded calls again, with the recorded inputs. The robot's response is not simulated."""
    messages = recording.read(path, (recording.STEP, recording.DEPTH))
    _, run = next(messages)
    name = run["model"]
    model = bundle.policy if name == "policy.pt" else bundle.controller
    model.reset()
    depth, differences = None, []
    for topic, message in messages:
        if topic == recording.DEPTH:
            depth = message
        elif "call" in message:
            inputs: list[Any] = list(recording.state_of(message).inputs)
            if message["call"] == "forward":
                inputs += (
                    [message["goal"], depth] if name == "policy.pt" else [message["velocity"], message["upper_pose"]]
                )
            targets, recorded = call(model, message["call"], *inputs), np.array(message["targets"])
            # A fault that repeats itself is a match, and one that does not is the largest of differences.
            same = (targets == recorded) | (np.isnan(targets) & np.isnan(recorded))
            differences.append(np.where(same, 0.0, np.nan_to_num(np.abs(targets - recorded), nan=np.inf)))
            depth = None
    if not differences:
        raise UserError(f"{path} ended before the policy was first called. Give the recording of a longer run.")
    return Replay(name, run["files"][name] == bundle.manifest.files[name], np.array(differences))
