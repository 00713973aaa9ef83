"""The measures of episodes, in words and units."""

from __future__ import annotations

import math

_PERCENT, _CM, _DEGREES = (100.0, "%"), (100.0, " cm"), (math.degrees(1.0), "°")
_MEASURES = {
    "time_to_goal": ("Time to succeed", 1.0, " s"),
    "final_distance": ("Final distance from the goal", *_CM),
    "final_angle": ("Final error in yaw", *_DEGREES),
    "person_gap": ("Nearest to a person", 1.0, " m"),
    "blind_distance": ("Walked after the camera failed", 1.0, " m"),
    "drift_per_metre": ("Position error per metre walked", *_CM),
    "body_touched_box": ("Episodes where the body touched the box", *_PERCENT),
    "feet_struck": ("Episodes where the legs struck each other", *_PERCENT),
    "over_speed": ("Episodes with a joint too fast", *_PERCENT),
    "out_of_range": ("Episodes with a joint in its stop", *_PERCENT),
    "overloaded": ("Episodes with a motor overloaded", *_PERCENT),
    "rms_torque": ("Worst motor's load, of its rating", *_PERCENT),
    "chatter": ("Jitter of the joint targets", *_DEGREES),
    "speed_error": ("Error in walking speed", 1.0, " m/s"),
    "arm_error": ("Error in the arms' pose", *_DEGREES),
    "time_to_stand": ("Time to stand still", 1.0, " s"),
}


def in_words(name: str, value: float) -> tuple[str, str]:
    """A measure's label, and its value with a unit."""
    label, scale, unit = _MEASURES.get(name, (name, 1.0, ""))
    return label, f"{scale * value:.3g}{unit}"
