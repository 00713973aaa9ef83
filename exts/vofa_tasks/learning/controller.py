"""The whole-body controller around its networks: command smoothing, clock, history, scaling and target limits.

The FALCON task, the frozen-controller action and the export all wrap ``ControllerIO``, so they cannot disagree.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vofa_sim2real.core import t1
from vofa_tasks.learning import mirror


def both_sides(head: tuple[float, ...], arm: tuple[float, ...], leg: tuple[float, ...] = ()) -> tuple[float, ...]:
    """A symmetric pose from the head's angles and the left limbs'. With a leg it has 23 angles, without one 10."""
    right_arm = tuple(a * s for a, s in zip(arm, t1.MIRROR_SIGNS[2:], strict=False))
    right_leg = tuple(a * s for a, s in zip(leg, t1.MIRROR_SIGNS[11:], strict=False))
    return head + arm + right_arm + ((0.0, *leg, *right_leg) if leg else ())


@dataclass
class ControllerSpec:
    """Everything besides weights that a trained controller depends on. Its checkpoint records this."""

    default_pose: tuple[float, ...] = both_sides((0.0, 0.0), (0.2, -1.35, 0.0, -0.5), (-0.42, 0, 0, 0.84, -0.42, 0))
    kp: tuple[float, ...] = (10.0,) * 2 + (50.0,) * 8 + (200.0,) + (200.0, 200.0, 200.0, 200.0, 50.0, 50.0) * 2
    kd: tuple[float, ...] = (0.5,) * 2 + (1.0,) * 8 + (5.0,) + (5.0, 5.0, 5.0, 5.0, 3.0, 3.0) * 2
    push_pose: tuple[float, ...] = both_sides((0.0, 0.15), (-1.22, -1.43, 0.0, -0.5))
    """The upper body's pose for pushing: hands about 0.62 m high while it walks bowed, well ahead of the knees."""
    upper_range: tuple[float, ...] = (1.0, 0.46) + (0.45, 0.08, 0.6, 0.42) * 2
    """How far from ``push_pose`` a high-level policy may command each joint."""
    velocity_low: tuple[float, ...] = (-0.6, -0.55, -1.3)
    velocity_high: tuple[float, ...] = (1.0, 0.55, 1.3)
    acceleration: tuple[float, ...] = (2.5, 2.5, 6.0)
    """Fastest change of the velocity command, in m/s² and rad/s²."""
    upper_speed: float = 3.0
    """Fastest change of the commanded pose, in rad/s."""
    history: tuple[int, ...] = (0, 2, 4)
    """Ages of the frames that the actors see, in steps."""
    gait_period: float = 0.56
    swing: tuple[float, ...] = (-0.24, 0.0, 0.0, 0.46, -0.15, 0.0)
    """Added to a leg's targets at the top of its swing, so that the robot steps before it has learnt anything."""
    catch_speed: float = 0.22
    """A standing robot that is thrown at this many m/s steps until it has caught itself."""
    catch_jolt: float = 0.25
    """So does one whose shoulders' action changes by this much at a stroke, as about 30 N coming or going makes it."""
    action_scale: float = 0.25
    published: bool = False
    """Take FALCON's own inputs (``PublishedIO``) in place of the smoothed and clocked ones."""


FRAME_MIRROR = mirror.join(mirror.AXIAL, mirror.VECTOR, mirror.JOINTS, mirror.JOINTS, mirror.JOINTS)
COMMAND_MIRROR = mirror.join(mirror.TWIST, mirror.SAME, mirror.FLIPPED, mirror.FLIPPED, mirror.UPPER, mirror.UPPER)


def input_mirror(spec: ControllerSpec) -> mirror.Mirror:
    """The mirror of ``ControllerIO.observe``'s result."""
    return mirror.join(COMMAND_MIRROR, *[FRAME_MIRROR] * len(spec.history))


class ControllerIO(nn.Module):
    """Turns readings and commands into the actors' input, and their output into joint targets, for a batch of robots.

    Call ``observe`` and then ``targets`` once per control step.
    """

    velocity: Tensor
    """The smoothed velocity command, (n, 3)."""
    upper: Tensor
    """The smoothed pose command, (n, 10)."""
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

        self.dt = t1.CONTROL_DT
        self.default_pose, self.kp, self.kd = constant(spec.default_pose), constant(spec.kp), constant(spec.kd)
        self.effort = constant([joint.effort for joint in t1.JOINTS])
        self.low, self.high = constant([joint.limits for joint in t1.JOINTS]).T.contiguous()
        self.velocity_low, self.velocity_high = constant(spec.velocity_low), constant(spec.velocity_high)
        self.velocity_step = constant(spec.acceleration) * self.dt
        self.upper_step = spec.upper_speed * self.dt
        self.push_pose = constant(spec.push_pose)
        self.phase_step = 2 * math.pi * self.dt / spec.gait_period
        self.action_scale, self.largest_action = spec.action_scale, 10.0
        self.swing = constant([(0,) * 11 + tuple(spec.swing) + (0,) * 6, (0,) * 17 + tuple(spec.swing)])
        # The trunk's velocity over planted feet, from the gyro and the speeds of hips and knees.
        leg = [(0.235, 0.0), (0.0, -0.225), (0.0, 0.0), (0.135, 0.0), (0.0, 0.0), (0.0, 0.0)]
        self.drift_gain = constant([(0.0, -0.6), (0.6, 0.0), *[(0.0, 0.0)] * 38, *leg, *leg])
        self.catch_speed = zeros(1) + spec.catch_speed
        self.catch_jolt, self.load_rates = spec.catch_jolt, constant((0.4, 0.04))
        self.ages = torch.tensor(spec.history, device=device)
        self.frame_offset = constant((0, 0, 0, 0, 0, -1, *spec.default_pose, *[0] * 46))
        self.frame_scale = constant([0.8] * 3 + [4.0] * 3 + [1.0] * 10 + [3.0] * 13 + [0.15] * 23 + [0.5] * 23)

        self.fresh = torch.ones(count, 1, dtype=torch.bool, device=device)
        self.frames = zeros(max(spec.history) + 1, len(FRAME_MIRROR))
        self.action, self.velocity, self.upper = zeros(t1.NUM_JOINTS), zeros(3), zeros(t1.NUM_UPPER)
        self.phase, self.walking, self.stride, self.lift = zeros(1), zeros(1), zeros(1), zeros(2)
        self.drift, self.load, self.catching = zeros(2), zeros(2), ~self.fresh
        self.force = zeros(4)

    @torch.jit.export
    def reset(self, mask: Tensor) -> None:
        """Forget the past of the robots in ``mask``, (n, 1). They start out standing."""
        self.fresh = self.fresh | mask
        self.action = self.action.masked_fill(mask, 0.0)
        self.velocity = self.velocity.masked_fill(mask, 0.0)
        self.phase = self.phase.masked_fill(mask, 0.0)
        self.walking = self.walking.masked_fill(mask, 0.0)
        self.drift, self.catching = self.drift.masked_fill(mask, 0.0), self.catching & ~mask
        self.load, self.force = self.load.masked_fill(mask, 0.0), self.force.masked_fill(mask, 0.0)

    @torch.jit.export
    def observe(self, sensed: Tensor, velocity: Tensor, upper: Tensor, stand: Tensor) -> Tensor:
        """The actors' input.

        Args:
            sensed: Gyro, gravity direction, joint positions and joint velocities, (n, 52).
            velocity: Commanded vx, vy and yaw rate, (n, 3).
            upper: Commanded angles of head and arms, (n, 10).
            stand: Whether to ignore ``velocity``, slow down and stand, (n, 1).
        """
        upper_pos = sensed[:, 6:16]
        wanted = velocity.clamp(self.velocity_low, self.velocity_high).masked_fill(stand, 0.0)
        self.velocity = self.velocity + (wanted - self.velocity).clamp(-self.velocity_step, self.velocity_step)
        start = torch.where(self.fresh, upper_pos, self.upper)
        change = upper.clamp(self.low[:10], self.high[:10]) - start
        self.upper = start + change.clamp(-self.upper_step, self.upper_step)

        self._pace(sensed, stand)
        self.phase = (self.phase + self.phase_step) % (2 * math.pi)
        sin = self.phase.sin()
        self.lift = torch.cat([sin, -sin], 1).clamp(min=0.0).pow(1.5) * self.stride

        self._remember((torch.cat([sensed, self.action], 1) - self.frame_offset) * self.frame_scale)
        command = [self.velocity * 2.5, self.stride, sin * self.stride, self.phase.cos() * self.stride]
        # The arms' error is what reveals the force on the hands.
        arms = [self.upper - self.push_pose, (self.upper - upper_pos) * 5.0]
        return torch.cat(command + arms + [self.frames.index_select(1, self.ages).flatten(1)], 1)

    def _pace(self, sensed: Tensor, stand: Tensor) -> None:
        """Starting takes 0.3 s, or 0.1 s when thrown. Stopping takes 0.6 s of full strides and 0.6 s of shrinking."""
        self.drift = self.drift.lerp(sensed @ self.drift_gain, 0.3)
        thrown = (self.drift.norm(p=2, dim=1, keepdim=True) > self.catch_speed) & (self.walking < 0.4)
        # The arms feel a box go a tenth of a second before the trunk shows it. Its load is followed quickly and slowly.
        self.load = self.load.lerp(self.action[:, 2:10:4].mean(1, keepdim=True), self.load_rates)
        jolted = (self.load.diff().abs() > self.catch_jolt) & (self.walking == 0.0)
        self.catching = (self.catching | thrown | jolted) & stand & (self.walking < 2.0)
        rate = torch.where(stand, -self.dt / 0.6, self.dt / 0.3).masked_fill(self.catching, self.dt / 0.1)
        self.walking = (self.walking + rate).clamp(0.0, 2.0)
        self.stride = self.walking.clamp(max=1.0)

    def steady(self, estimate: Tensor) -> Tensor:
        """An estimate of motion and of hand force. Standing smooths the force, whose noise would rock the robot."""
        motion, force = estimate.chunk(2, 1)
        self.force = torch.where(self.stride == 0.0, self.force.lerp(force, 0.1), force)
        return torch.cat([motion, self.force], 1)

    def _remember(self, frame: Tensor) -> None:
        """Put a frame first in the history. The first one after a reset fills it."""
        frame = frame.unsqueeze(1)
        self.frames = torch.cat([frame, torch.where(self.fresh.unsqueeze(1), frame, self.frames[:, :-1])], 1)
        self.fresh = torch.zeros_like(self.fresh)

    @torch.jit.export
    def targets(self, action: Tensor, sensed: Tensor) -> Tensor:
        """Joint targets, (n, 23), within the joints' range, whose PD torque is within the motors' effort."""
        self.action = action.clamp(-self.largest_action, self.largest_action)
        rest = (self.lift @ self.swing + self.default_pose)[:, 10:]
        wanted = torch.cat([self.upper, rest], 1) + self.action * self.action_scale
        no_torque = sensed[:, 6:29] + sensed[:, 29:] * self.kd / self.kp
        reach = self.effort / self.kp
        return wanted.clamp(no_torque - reach, no_torque + reach).clamp(self.low, self.high)


class PublishedIO(ControllerIO):
    """FALCON's inputs: five steps of readings and commands, with no clock and no smoothing."""

    posture: Tensor
    """The commanded waist yaw and height, (n, 2). VOFA keeps them at 0 and 0.62 m."""

    def __init__(self, spec: ControllerSpec, count: int, device: str = "cpu") -> None:
        super().__init__(spec, count, device)
        self.posture = torch.tensor([0.0, 0.62], device=device).repeat(count, 1)
        self.frames = torch.zeros(count, len(spec.history), 93, device=device)
        self.largest_action = 100.0

    @torch.jit.export
    def observe(self, sensed: Tensor, velocity: Tensor, upper: Tensor, stand: Tensor) -> Tensor:
        self.velocity = velocity.clamp(self.velocity_low, self.velocity_high).masked_fill(stand, 0.0)
        self.upper, self.stride = upper.clamp(self.low[:10], self.high[:10]), (~stand).float()
        waist = nn.functional.pad(self.posture[:, :1], [0, 2])
        command = [self.velocity, self.stride, waist, self.posture[:, 1:] * 2.0, self.upper]
        joints = [sensed[:, 6:29] - self.default_pose, sensed[:, 29:] * 0.1, self.action]
        self._remember(torch.cat([sensed[:, :6]] + command + joints, 1))  # noqa: RUF005
        return self.frames.flatten(1)


def make_io(spec: ControllerSpec, count: int, device: str = "cpu") -> ControllerIO:
    return (PublishedIO if spec.published else ControllerIO)(spec, count, device)


class Actors(nn.Module):
    """Both agents' mean actions, (n, 23). With an ``estimator``, its outputs join the lower agent's input."""

    def __init__(self, upper: nn.Module, lower: nn.Module, estimator: nn.Module | None) -> None:
        super().__init__()
        self.upper, self.lower, self.estimator = upper, lower, estimator

    def forward(self, inputs: Tensor, estimate: Tensor | None = None) -> Tensor:
        """An ``estimate`` takes the place of the estimator's own."""
        told = inputs
        if self.estimator is not None:
            told = torch.cat([inputs, self.estimator(inputs) if estimate is None else estimate], 1)
        return torch.cat([self.upper(inputs), self.lower(told)], 1)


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
        return self.actors(inputs, self.io.steady(self.actors.estimator(inputs)))
