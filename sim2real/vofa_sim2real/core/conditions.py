"""The sections of a scenario that say how the robot's motors, its sensors and the floor behave.

A key that is ``None`` follows the robot's own spec.
"""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from pydantic import field_validator

from .camera import STEREO_MODELS, ZED_2I, StereoModel
from .robot import RobotSpec
from .schema import Range, Section, number, quantity, share
from .t1 import T1_IDEAL

MAX_COMMAND_DELAY = 0.06
_IDEAL_MIN_DEPTH = 0.1
_STRENGTHS = {"weak": 0.0, "strong": 1.0, "any": (0.0, 1.0)}

DepthFault = Literal["covered", "sparse", "one_pixel", "millimetres"]


class Motors(Section):
    """``strength`` runs from each joint's lasting torque to its motor's peak; ``friction`` is a share of its most."""

    strength: Annotated[Range, quantity(0.0, 1.0)] = (0.0, 1.0)
    friction: Annotated[Range, quantity(0.0, 2.0)] = (0.0, 1.0)

    @field_validator("strength", mode="before")
    @classmethod
    def _read_word(cls, value: Any) -> Any:
        if isinstance(value, str) and value.isalpha():
            if value not in _STRENGTHS:
                raise ValueError(f"expected weak, strong, any, or a number from 0 to 1, but found {value!r}.")
            return _STRENGTHS[value]
        return value


class Sensors(Section):
    """Imperfections of sensing and acting. ``frame_loss`` is the share of depth frames that never arrive."""

    depth_delay: Annotated[Range, quantity(0.0, 0.5, "s")] = (0.0, 0.0)
    frame_loss: Annotated[Range, quantity(0.0, 0.9)] = (0.0, 0.0)
    min_depth: Annotated[Range, quantity(0.0, 2.0, "m")] | None = None
    command_delay: Annotated[Range, quantity(0.0, MAX_COMMAND_DELAY, "s")] | None = None
    goal_source: Literal["exact", "odometry"] = "exact"
    pose: Literal["own", "tracked"] | None = None
    """Whether the pilot finds where the robot is by itself, as it does by default, or is told."""
    encoder_offset: Annotated[float, number(0.0, 0.1, "rad")] | None = None
    imu_tilt: Annotated[float, number(0.0, 0.2, "rad")] | None = None
    yaw_drift: Annotated[float, number(0.0, 0.05, "rad/s")] = math.radians(3.0) / 60.0
    """This and the two above are the largest errors, of either sign."""
    camera_model: Literal["zed2i", "d455", "any"] | None = None
    """Without it, the camera has the scenario's own view and a ZED 2i's faults."""
    stereo_faults: Annotated[float, share()] | None = None
    depth_fault: DepthFault | None = None
    depth_fault_time: Annotated[Range, quantity(0.0, 240.0, "s")] = (0.0, 0.0)

    @property
    def stereo_models(self) -> tuple[StereoModel, ...]:
        """The cameras that an episode may have."""
        if self.camera_model == "any":
            return tuple(STEREO_MODELS.values())
        return (STEREO_MODELS[self.camera_model] if self.camera_model else ZED_2I,)

    def stereo_fault_share(self, robot: RobotSpec) -> float:
        """The share of episodes whose camera has stereo faults. By default only the ideal robot's has none."""
        return float(robot.variation != T1_IDEAL.variation) if self.stereo_faults is None else self.stereo_faults

    def min_depth_range(self, model: StereoModel, robot: RobotSpec) -> Range:
        is_real = self.camera_model or self.stereo_fault_share(robot)
        nearest = model.min_depth if is_real else _IDEAL_MIN_DEPTH
        return self.min_depth or (nearest, nearest)

    def largest_encoder_offset(self, robot: RobotSpec) -> float:
        return robot.variation.encoder_offset if self.encoder_offset is None else self.encoder_offset

    def largest_imu_tilt(self, robot: RobotSpec) -> float:
        return robot.variation.imu_tilt if self.imu_tilt is None else self.imu_tilt


class Floor(Section):
    """``grip`` is the feet's friction. ``softness`` runs from concrete to a foam mat, and ``steps`` is a height."""

    grip: Annotated[Range, quantity(0.05, 2.0)] | None = None
    softness: Annotated[Range, quantity(0.0, 1.0)] = (0.0, 0.0)
    slope: Annotated[Range, quantity(0.0, 0.15, "rad")] = (0.0, 0.0)
    steps: Annotated[Range, quantity(0.0, 0.05, "m")] = (0.0, 0.0)
    glossy: Annotated[float, share()] = 0.0
