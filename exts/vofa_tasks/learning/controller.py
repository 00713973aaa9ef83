"""The whole-body controller around its networks: command smoothing, clock, history, scaling and target limits.

The FALCON task, the frozen-controller action and the export all wrap ``ControllerIO``, so they cannot disagree.
"""

import math

import torch
from torch import Tensor, nn

from vofa_sim2real.core import t1
from vofa_sim2real.core.robot import RobotSpec
from vofa_tasks.learning import mirror
from vofa_tasks.learning.controller_spec import ControllerSpec


def frame_mirror(robot: RobotSpec) -> mirror.Mirror:
    """The mirror of one frame of the history: gyro, gravity, joint positions, joint velocities and the last action."""
    return mirror.join(mirror.AXIAL, mirror.VECTOR, *[mirror.joints(robot)] * 3)


def command_mirror(robot: RobotSpec) -> mirror.Mirror:
    """The mirror of what precedes the frames: velocity, stride, the clock, the upper body's pose and its error."""
    return mirror.join(mirror.TWIST, mirror.SAME, mirror.FLIPPED, mirror.FLIPPED, *[mirror.upper_body(robot)] * 2)


def input_mirror(spec: ControllerSpec) -> mirror.Mirror:
    """The mirror of ``ControllerIO.observe``'s result."""
    return mirror.join(command_mirror(spec.robot), *[frame_mirror(spec.robot)] * len(spec.history))


def _per_leg(robot: RobotSpec, by_group: dict[str, float]) -> Tensor:
    """Values for left-right pairs of joints, as one joint vector for each side, (2, joints)."""
    values = torch.zeros(2, len(robot.joints))
    for group, value in by_group.items():
        for side, joint in enumerate(robot.joint_ids(group)):
            values[side, joint] = value
    return values


class ControllerIO(nn.Module):
    """Turns readings and commands into the actors' input, and their output into joint targets, for a batch of robots.

    Call ``observe`` and then ``targets`` once per control step.
    """

    velocity: Tensor
    """The smoothed velocity command, (n, 3)."""
    upper: Tensor
    """The smoothed pose command, (n, upper joints)."""
    stride: Tensor
    """0 when standing and 1 when walking, (n, 1)."""
    lift: Tensor
    """How far each foot is through its lift, from 0 to 1, (n, 2)."""

    def __init__(self, spec: ControllerSpec, count: int, device: str = "cpu") -> None:
        super().__init__()

        def constant(values: object) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(count, *shape, device=device)

        robot, scales, dt = spec.robot, spec.input_scales, t1.CONTROL_DT
        joints, upper = len(robot.joints), robot.num_upper
        self.num_joints, self.num_upper = joints, upper
        self.default_pose, self.kp, self.kd = constant(spec.default_pose), constant(spec.kp), constant(spec.kd)
        self.peak_torque = constant([joint.motor.peak_torque for joint in robot.joints])
        self.low, self.high = constant([joint.limits for joint in robot.joints]).T.contiguous()
        self.velocity_low, self.velocity_high = constant(spec.velocity_low), constant(spec.velocity_high)
        self.velocity_step, self.upper_step = constant(spec.acceleration) * dt, spec.upper_speed * dt
        self.push_pose = constant(spec.push_pose)
        self.action_scale, self.largest_action = spec.action_scale, spec.largest_action

        self.phase_step = 2 * math.pi * dt / spec.gait_period
        self.start_step, self.stop_step = dt / spec.start_time, dt / spec.stop_time
        self.swing = _per_leg(robot, spec.swing).to(device)

        self.catch_step, self.catch_jolt = dt / spec.catch_time, spec.catch_jolt
        self.catch_speed = zeros(1) + spec.catch_speed
        levers, smoothing = spec.sway_levers, spec.smoothing
        sway_gain = torch.zeros(6 + 2 * joints, 2)
        sway_gain[0, 1], sway_gain[1, 0] = -levers["trunk"], levers["trunk"]
        sway_gain[-joints:, 0] = _per_leg(robot, {group: levers[group] for group in ("hip_pitch", "knee")}).sum(0)
        sway_gain[-joints:, 1] = _per_leg(robot, {"hip_roll": levers["hip_roll"]}).sum(0)
        self.sway_gain, self.sway_rate = sway_gain.to(device), smoothing["sway"]
        self.shoulders = torch.tensor(robot.joint_ids("shoulder_pitch"), device=device)
        self.load_rates = constant((smoothing["fast_load"], smoothing["slow_load"]))
        self.force_rate = smoothing["standing_force"]

        self.ages = torch.tensor(spec.history, device=device)
        self.velocity_scale, self.upper_error_scale = scales["velocity"], scales["upper_error"]
        self.frame_offset = constant((0, 0, 0, 0, 0, -1, *spec.default_pose, *[0] * (2 * joints)))
        sizes = {"gyro": 3, "gravity": 3, "upper_pos": upper, "lower_pos": joints - upper}
        sizes |= {"joint_vel": joints, "action": joints}
        self.frame_scale = constant([scales[name] for name, size in sizes.items() for _ in range(size)])

        self.fresh = torch.ones(count, 1, dtype=torch.bool, device=device)
        self.frames = zeros(max(spec.history) + 1, len(self.frame_scale))
        self.action, self.velocity, self.upper = zeros(joints), zeros(3), zeros(upper)
        self.phase, self.walking, self.stride, self.lift = zeros(1), zeros(1), zeros(1), zeros(2)
        self.sway, self.load, self.catching = zeros(2), zeros(2), ~self.fresh
        self.force = zeros(4)

    @torch.jit.export
    def reset(self, mask: Tensor) -> None:
        """Forget the past of the robots in ``mask``, (n, 1). They start out standing."""
        self.fresh = self.fresh | mask
        self.action = self.action.masked_fill(mask, 0.0)
        self.velocity = self.velocity.masked_fill(mask, 0.0)
        self.phase = self.phase.masked_fill(mask, 0.0)
        self.walking = self.walking.masked_fill(mask, 0.0)
        self.sway, self.catching = self.sway.masked_fill(mask, 0.0), self.catching & ~mask
        self.load, self.force = self.load.masked_fill(mask, 0.0), self.force.masked_fill(mask, 0.0)

    @torch.jit.export
    def observe(self, sensed: Tensor, velocity: Tensor, upper: Tensor, stand: Tensor) -> Tensor:
        """The actors' input.

        Args:
            sensed: Gyro, gravity direction, joint positions and joint velocities, (n, 6 + 2 × joints).
            velocity: Commanded vx, vy and yaw rate, (n, 3).
            upper: Commanded angles of head and arms, (n, upper joints).
            stand: Whether to ignore ``velocity``, slow down and stand, (n, 1).
        """
        upper_pos = sensed[:, 6 : 6 + self.num_upper]
        wanted = velocity.clamp(self.velocity_low, self.velocity_high).masked_fill(stand, 0.0)
        self.velocity = self.velocity + (wanted - self.velocity).clamp(-self.velocity_step, self.velocity_step)
        start = torch.where(self.fresh, upper_pos, self.upper)
        change = upper.clamp(self.low[: self.num_upper], self.high[: self.num_upper]) - start
        self.upper = start + change.clamp(-self.upper_step, self.upper_step)

        self._update_stride(sensed, stand)
        self.phase = (self.phase + self.phase_step) % (2 * math.pi)
        sin = self.phase.sin()
        self.lift = torch.cat([sin, -sin], 1).clamp(min=0.0).pow(1.5) * self.stride

        self._append_frame((torch.cat([sensed, self.action], 1) - self.frame_offset) * self.frame_scale)
        command = [self.velocity * self.velocity_scale, self.stride, sin * self.stride, self.phase.cos() * self.stride]
        # The arms' error is what reveals the force on the hands.
        arms = [self.upper - self.push_pose, (self.upper - upper_pos) * self.upper_error_scale]
        return torch.cat(command + arms + [self.frames.index_select(1, self.ages).flatten(1)], 1)

    def _update_stride(self, sensed: Tensor, stand: Tensor) -> None:
        """``walking`` runs from 0 to 2, and the stride follows its lower half, so a stop begins with full strides."""
        self.sway = self.sway.lerp(sensed @ self.sway_gain, self.sway_rate)
        thrown = (self.sway.norm(p=2, dim=1, keepdim=True) > self.catch_speed) & (self.walking < 0.4)
        # The arms feel a box go a tenth of a second before the trunk shows it. Its load is followed quickly and slowly.
        self.load = self.load.lerp(self.action.index_select(1, self.shoulders).mean(1, keepdim=True), self.load_rates)
        jolted = ((self.load[:, 1:] - self.load[:, :1]).abs() > self.catch_jolt) & (self.walking == 0.0)
        self.catching = (self.catching | thrown | jolted) & stand & (self.walking < 2.0)
        rate = torch.where(stand, -self.stop_step, self.start_step).masked_fill(self.catching, self.catch_step)
        self.walking = (self.walking + rate).clamp(0.0, 2.0)
        self.stride = self.walking.clamp(max=1.0)

    def smooth_estimate(self, estimate: Tensor) -> Tensor:
        """An estimate of motion and of hand force. Standing smooths the force, whose noise would rock the robot."""
        motion, force = estimate.chunk(2, 1)
        self.force = torch.where(self.stride == 0.0, self.force.lerp(force, self.force_rate), force)
        return torch.cat([motion, self.force], 1)

    def _append_frame(self, frame: Tensor) -> None:
        """Put a frame first in the history. The first one after a reset fills it."""
        frame = frame.unsqueeze(1)
        self.frames = torch.cat([frame, torch.where(self.fresh.unsqueeze(1), frame, self.frames[:, :-1])], 1)
        self.fresh = torch.zeros_like(self.fresh)

    @torch.jit.export
    def targets(self, action: Tensor, sensed: Tensor) -> Tensor:
        """Joint targets, (n, joints), within the joints' range, whose PD torque is within the motors' peak."""
        self.action = action.clamp(-self.largest_action, self.largest_action)
        lower = (self.lift @ self.swing + self.default_pose)[:, self.num_upper :]
        wanted = torch.cat([self.upper, lower], 1) + self.action * self.action_scale
        joint_pos, joint_vel = sensed[:, 6:].chunk(2, 1)
        unloaded, reach = joint_pos + joint_vel * self.kd / self.kp, self.peak_torque / self.kp
        return wanted.clamp(unloaded - reach, unloaded + reach).clamp(self.low, self.high)


class PublishedIO(ControllerIO):
    """FALCON's inputs: five steps of readings and commands, with no clock and no smoothing."""

    posture: Tensor
    """The commanded waist yaw and height, (n, 2). VOFA keeps them at 0 and 0.62 m."""

    def __init__(self, spec: ControllerSpec, count: int, device: str = "cpu") -> None:
        super().__init__(spec, count, device)
        self.posture = torch.tensor([0.0, 0.62], device=device).repeat(count, 1)
        self.frames = torch.zeros(count, len(spec.history), 14 + self.num_upper + 3 * self.num_joints, device=device)

    @torch.jit.export
    def observe(self, sensed: Tensor, velocity: Tensor, upper: Tensor, stand: Tensor) -> Tensor:
        self.velocity = velocity.clamp(self.velocity_low, self.velocity_high).masked_fill(stand, 0.0)
        self.upper = upper.clamp(self.low[: self.num_upper], self.high[: self.num_upper])
        self.stride = (~stand).float()
        waist = nn.functional.pad(self.posture[:, :1], [0, 2])
        command = [self.velocity, self.stride, waist, self.posture[:, 1:] * 2.0, self.upper]
        joint_pos, joint_vel = sensed[:, 6:].chunk(2, 1)
        joints = [joint_pos - self.default_pose, joint_vel * 0.1, self.action]
        self._append_frame(torch.cat([sensed[:, :6]] + command + joints, 1))  # noqa: RUF005
        return self.frames.flatten(1)


def make_io(spec: ControllerSpec, count: int, device: str = "cpu") -> ControllerIO:
    return (PublishedIO if spec.published else ControllerIO)(spec, count, device)


class Actors(nn.Module):
    """Both agents' mean actions, (n, joints). With an ``estimator``, its outputs join the lower agent's input."""

    def __init__(self, upper: nn.Module, lower: nn.Module, estimator: nn.Module | None) -> None:
        super().__init__()
        self.upper, self.lower, self.estimator = upper, lower, estimator

    def forward(self, inputs: Tensor, estimate: Tensor | None = None) -> Tensor:
        """An ``estimate`` takes the place of the estimator's own."""
        lower_inputs = inputs
        if self.estimator is not None:
            lower_inputs = torch.cat([inputs, self.estimator(inputs) if estimate is None else estimate], 1)
        return torch.cat([self.upper(inputs), self.lower(lower_inputs)], 1)


class Controller(nn.Module):
    """A trained controller: readings and commands in, joint targets out. Arguments are ``ControllerIO.observe``'s."""

    def __init__(self, io: ControllerIO, actors: Actors) -> None:
        super().__init__()
        self.io, self.actors = io, actors

    def forward(self, sensed: Tensor, velocity: Tensor, upper: Tensor, stand: Tensor) -> Tensor:
        return self.io.targets(self.act(self.io.observe(sensed, velocity, upper, stand)), sensed)

    def act(self, inputs: Tensor) -> Tensor:
        if self.actors.estimator is None:
            return self.actors(inputs)
        return self.actors(inputs, self.io.smooth_estimate(self.actors.estimator(inputs)))
