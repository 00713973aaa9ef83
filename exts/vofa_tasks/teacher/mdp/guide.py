"""A geometric pusher whose clone is where PPO starts. It never acts in evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from vofa_tasks.common.decisions import once_per_decision

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv

# Distances are in metres, angles in radians, speeds in m/s, and gains in 1/s.
_CIRCLES_BETWEEN = (0.35, 0.8)
"""As the angle from behind the box grows between these, the robot goes from pushing to circling."""
_CLEAR_BETWEEN = (0.45, 0.65)
"""The trunk's gaps to the box between which circling comes up to full speed."""
_ORBIT_MARGIN, _ORBIT_GAIN, _ORBIT_SPEEDS = 0.55, 1.5, (-0.5, 0.8)
_CIRCLING_SPEEDS = (0.3, 0.85)
_SIDE_SHARPNESS = 3.0
_PUSH_SPEEDS, _TOUCHING_GAP = (0.12, 0.6), 0.5
_STEERING_GAIN, _STEERING_SPEED = 1.2, 0.4
_TURN_GAIN, _TURN_ALONG_PATH, _TURN_WITH_ORBIT = 2.0, 0.9, 0.8
_FINISHES_BETWEEN = (0.28, 0.22)
"""This near the goal, it no longer circles: it pushes the box level with the goal, and stops."""
_STOPS_BETWEEN = (0.02, 0.1)
_EYE_HEIGHT, _EYE_AHEAD, _LOOKS_AT = 1.0, 0.15, 0.8
"""Where the camera is, and the share of the box's height that it looks at."""
_ARM_DROP, _ARM_DROP_PER_METRE, _USUAL_HEIGHT = 0.1, 1.5, 0.7
"""The shoulders' pitch from the pushing pose, and what each metre that the box is lower than usual adds."""


def _ramp(value: Tensor, ends: tuple[float, float]) -> Tensor:
    """0 at the first end, and 1 at the second."""
    return ((value - ends[0]) / (ends[1] - ends[0])).clamp(0.0, 1.0)


@once_per_decision
def guide(env: BoxEnv) -> Tensor:
    """Circle the box until it lies towards the goal, then walk into it. Returns the 13 commands, in ±1."""
    box, scale = env.box, env.drive.scale
    box_distance, detour, goal_distance = box.pos_h.norm(dim=1), box.detour, box.goal_distance
    to_box_h = box.pos_h / box_distance.unsqueeze(1)
    bearing = torch.atan2(to_box_h[:, 1], to_box_h[:, 0])
    gap = box.gap(env.robot.pos_w.unsqueeze(1))[:, 0]

    finishing = _ramp(goal_distance, _FINISHES_BETWEEN)
    circling, clear = _ramp(detour.abs(), _CIRCLES_BETWEEN) * (1.0 - finishing), _ramp(gap, _CLEAR_BETWEEN)
    orbit = box.size[:, :2].norm(dim=1) / 2 + _ORBIT_MARGIN
    side = -(_SIDE_SHARPNESS * detour).tanh()
    slowest, fastest = _PUSH_SPEEDS
    push_speed = (slowest + goal_distance + (gap - _TOUCHING_GAP).clamp(min=0.0)).clamp(max=fastest)
    orbit_speed = (_ORBIT_GAIN * (box_distance - orbit)).clamp(*_ORBIT_SPEEDS)
    inward = torch.lerp(push_speed * bearing.cos().clamp(min=0.0), orbit_speed, circling)
    steering = (-_STEERING_GAIN * detour).clamp(-_STEERING_SPEED, _STEERING_SPEED) * (1.0 - finishing)
    slowest, fastest = _CIRCLING_SPEEDS
    around = torch.lerp(steering, side * (slowest + (fastest - slowest) * clear), circling)
    across_h = torch.stack([-to_box_h[:, 1], to_box_h[:, 0]], 1)
    velocity = inward.unsqueeze(1) * to_box_h + around.unsqueeze(1) * across_h
    # Walking is faster than side-stepping, so the robot turns partly along its path, as far as its neck can make up.
    heading = bearing + _TURN_ALONG_PATH * side * circling * clear
    yaw_rate = _TURN_GAIN * heading - _TURN_WITH_ORBIT * around / box_distance
    moving = 1.0 - finishing * (1.0 - _ramp(goal_distance * detour.cos(), _STOPS_BETWEEN))

    command = scale.centre.repeat(env.num_envs, 1)
    command[:, :3] = torch.cat([velocity, yaw_rate.unsqueeze(1)], 1) * moving.unsqueeze(1)
    pose, (head_yaw, head_pitch) = command[:, 3:], env.robot_spec.joint_ids("head")
    pose[:, head_yaw] = bearing
    looking_down = torch.atan2(_EYE_HEIGHT - _LOOKS_AT * box.size[:, 2], box_distance - _EYE_AHEAD)
    pose[:, head_pitch] = looking_down - env.robot.gravity_b[:, 0] * to_box_h[:, 0]
    lowness = (_USUAL_HEIGHT - box.size[:, 2:]).clamp(min=0.0)
    pose[:, env.joint_ids("shoulder_pitch")] += _ARM_DROP + _ARM_DROP_PER_METRE * lowness
    return scale.inverse(command)
