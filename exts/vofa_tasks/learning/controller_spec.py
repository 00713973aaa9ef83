"""Everything besides its weights that a trained controller depends on. Its checkpoint records all of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.robot import RobotSpec
from vofa_sim2real.core.t1 import T1

_PER_JOINT, _PER_UPPER_JOINT = ("default_pose", "kp", "kd"), ("push_pose", "upper_range")


def both_sides(head: tuple[float, ...], arm: tuple[float, ...], leg: tuple[float, ...] = ()) -> tuple[float, ...]:
    """A symmetric pose of the T1, from the angles of its head and left limbs. Without a leg, of its upper body."""

    def mirrored(group: str, angles: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(angle * T1.mirror_signs[i] for angle, i in zip(angles, T1.joint_ids(group), strict=True))

    return head + arm + mirrored("right_arm", arm) + ((0.0, *leg, *mirrored("right_leg", leg)) if leg else ())


@dataclass
class ControllerSpec:
    """Tuples follow the robot's joint order. Dictionaries are by joint group, the same for both legs."""

    robot_json: str = T1.to_json()
    default_pose: tuple[float, ...] = both_sides((0.0, 0.0), (0.2, -1.35, 0.0, -0.5), (-0.42, 0, 0, 0.84, -0.42, 0))
    kp: tuple[float, ...] = (10.0,) * 2 + (50.0,) * 8 + (200.0,) + (200.0, 200.0, 200.0, 200.0, 50.0, 50.0) * 2
    kd: tuple[float, ...] = (0.5,) * 2 + (1.0,) * 8 + (5.0,) + (5.0, 5.0, 5.0, 5.0, 3.0, 3.0) * 2
    push_pose: tuple[float, ...] = both_sides((0.0, 0.15), (-1.22, -1.43, 0.0, -0.5))
    """The upper body's pose for pushing: hands about 0.62 m high while it walks bowed, well ahead of the knees."""
    upper_range: tuple[float, ...] = (0.95, 0.44) + (0.65, 0.08, 0.6, 0.42) * 2
    """How far from ``push_pose`` a high-level policy may command each joint."""
    velocity_low: tuple[float, ...] = (-0.55, -0.5, -1.25)
    velocity_high: tuple[float, ...] = (0.9, 0.5, 1.25)
    acceleration: tuple[float, ...] = (2.0, 2.0, 5.0)
    """Fastest change of the velocity command, in m/s² and rad/s²."""
    upper_speed: float = 3.0
    """Fastest change of the commanded pose, in rad/s."""
    history: tuple[int, ...] = (0, 2, 4)
    """Ages of the frames that the actors see, in steps."""
    action_scale: float = 0.25
    largest_action: float = 10.0
    input_scales: dict[str, float] = field(
        default_factory=lambda: {
            "gyro": 0.8,
            "gravity": 4.0,
            "upper_pos": 1.0,
            "lower_pos": 3.0,
            "joint_vel": 0.15,
            "action": 0.5,
            "velocity": 2.5,
            "upper_error": 5.0,
        }
    )

    gait_period: float = 0.56
    swing: dict[str, float] = field(default_factory=lambda: {"hip_pitch": -0.24, "knee": 0.46, "ankle_pitch": -0.15})
    """Added to a leg's targets at the top of its swing, so that the robot steps before it has learnt anything."""
    start_time: float = 0.3
    stop_time: float = 0.6
    """Seconds over which the stride grows, and over which it shrinks after as long again of full strides."""

    catch_time: float = 0.1
    catch_speed: float = 0.22
    """A standing robot that is thrown at this many m/s steps, within ``catch_time``, until it has caught itself."""
    catch_jolt: float = 0.3
    """So does one whose shoulders' action changes by this much at a stroke, as about 35 N coming or going makes it."""
    sway_levers: dict[str, float] = field(
        default_factory=lambda: {"trunk": 0.6, "hip_pitch": 0.235, "knee": 0.135, "hip_roll": -0.225}
    )
    """The speed of the trunk over planted feet, in m/s, for each rad/s of its own turning and of each such joint."""
    smoothing: dict[str, float] = field(
        default_factory=lambda: {"sway": 0.3, "fast_load": 0.4, "slow_load": 0.04, "standing_force": 0.1}
    )
    """The share of the way to its input that each low-pass filter goes in a step."""

    published: bool = False
    """Take FALCON's own inputs (``PublishedIO``) in place of the smoothed and clocked ones."""

    @property
    def robot(self) -> RobotSpec:
        return RobotSpec.from_json(self.robot_json)

    def for_robot(self, robot: RobotSpec) -> ControllerSpec:
        """These settings for another robot, whose joints take those of the joints with their names."""
        if unknown := [name for name in robot.joint_names if name not in self.robot.joint_names]:
            raise UserError(
                f"The controller has no pose or gains for {', '.join(unknown)}; "
                "give the task a ControllerSpec for this robot (see docs/extending.md)."
            )
        ids = [self.robot.joint_names.index(name) for name in robot.joint_names]
        taken: dict[str, Any] = {
            name: tuple(getattr(self, name)[i] for i in (ids if name in _PER_JOINT else ids[: robot.num_upper]))
            for name in _PER_JOINT + _PER_UPPER_JOINT
        }
        return replace(self, robot_json=robot.to_json(), **taken)
