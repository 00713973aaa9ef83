"""Brings checkpoints of earlier formats up to date. The figures here are those of past releases, and never change."""

from __future__ import annotations

import math
from typing import Any

from vofa_sim2real.core.t1 import T1_IDEAL

_LEG_GROUPS = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_CONTROLLER = {
    # A controller that recorded neither of these was not trained to catch itself.
    "catch_speed": math.inf,
    "catch_jolt": math.inf,
    "catch_time": 0.1,
    "start_time": 0.3,
    "stop_time": 0.6,
    "published": False,
    "input_scales": {
        **{"gyro": 0.8, "gravity": 4.0, "upper_pos": 1.0, "lower_pos": 3.0, "joint_vel": 0.15, "action": 0.5},
        **{"velocity": 2.5, "upper_error": 5.0},
    },
    "sway_levers": {"trunk": 0.6, "hip_pitch": 0.235, "knee": 0.135, "hip_roll": -0.225},
    "smoothing": {"sway": 0.3, "fast_load": 0.4, "slow_load": 0.04, "standing_force": 0.1},
}
_STUDENT_INPUTS = {
    "depth_range": (0.1, 4.0),
    "frame_period": 10,
    "scales": {"gyro": 0.8, "gravity": 5.0, "upper_pos": 2.0, "lower_pos": 4.0, "joint_vel": 0.3},
}


def _controller_from_1(checkpoint: dict[str, Any]) -> None:
    spec = {**_CONTROLLER, **checkpoint["record"]["controller"], "robot_json": T1_IDEAL.to_json()}
    spec["swing"] = {group: offset for group, offset in zip(_LEG_GROUPS, spec["swing"], strict=True) if offset}
    spec["largest_action"] = 100.0 if spec["published"] else 10.0
    checkpoint["record"]["controller"] = spec


def from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Format 2 records the robot, and the constants that format 1 left to the source. Changes its argument."""
    for stage in (checkpoint, *checkpoint.get("parents", {}).values()):
        if stage["format"] == 1 and stage["stage"] == "controller":
            _controller_from_1(stage)
        if stage["format"] == 1 and stage["stage"] == "student":
            stage["record"]["inputs"] = _STUDENT_INPUTS
        stage["format"] = 2
    return checkpoint
