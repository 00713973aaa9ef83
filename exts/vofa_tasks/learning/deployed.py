"""The models of a bundle: the training modules, wrapped for one robot. See docs/bundles.md.

Each is both scripted and traced. So its state is tensors that calls rebind, and no branch depends on their values.
"""

import torch
from torch import Tensor, nn

from vofa_sim2real.core.models import LARGEST_INPUT
from vofa_tasks.learning.command import CommandScale
from vofa_tasks.learning.controller import Controller
from vofa_tasks.learning.student import AnyStudent, Odometer, StudentIO

BACK_OFF_REACH = 1.5
"""A box whose centre is ahead and within this many metres may be touching the robot."""
BACK_OFF_VELOCITY = (-0.3, 0.0, 0.0)
BACK_OFF_STEPS = 70


def _checked(name: str, vector: Tensor, size: int, largest: float = LARGEST_INPUT) -> Tensor:
    """A batch of one, in float32. Every input passes here before any state changes."""
    if not torch.jit.is_tracing():
        if vector.shape != (size,):
            raise ValueError(f"{name} must have shape ({size},), unbatched")
        vector = vector.float()
        if not bool(vector.abs().max() <= largest):
            raise ValueError(f"{name} must be finite and in SI units")
    return vector.unsqueeze(0)


def _sensed(gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, num_joints: int) -> Tensor:
    imu = [_checked("gyro", gyro, 3), _checked("gravity", gravity, 3)]
    joints = [_checked("joint_pos", joint_pos, num_joints), _checked("joint_vel", joint_vel, num_joints)]
    return torch.cat(imu + joints, 1)


class DeployedController(nn.Module):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.num_joints, self.num_upper = len(controller.io.default_pose), len(controller.io.push_pose)
        self.yes, self.no = torch.ones(1, 1, dtype=torch.bool), torch.zeros(1, 1, dtype=torch.bool)

    def forward(
        self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, velocity: Tensor, upper_pose: Tensor
    ) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel, self.num_joints)
        velocity, upper_pose = _checked("velocity", velocity, 3), _checked("upper_pose", upper_pose, self.num_upper)
        return self.controller(sensed, velocity, upper_pose, self.no)[0]

    @torch.jit.export
    def hold(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel, self.num_joints)
        return self.keep_pose(sensed, self.controller.io.velocity, self.yes)

    def keep_pose(self, sensed: Tensor, velocity: Tensor, stand: Tensor) -> Tensor:
        """A step with the upper body where it was last commanded or, after a reset, where it is."""
        upper = torch.where(self.controller.io.fresh, sensed[:, 6 : 6 + self.num_upper], self.controller.io.upper)
        return self.controller(sensed, velocity, upper, stand)[0]

    @torch.jit.export
    def reset(self) -> None:
        self.controller.io.reset(self.yes)


class DeployedPolicy(nn.Module):
    def __init__(self, student: AnyStudent, io: StudentIO, scale: CommandScale, body: DeployedController) -> None:
        super().__init__()
        self.student, self.io, self.scale, self.body = student, io, scale, body
        self.period, self.steps_since_frame = io.frame_period, torch.zeros(1, 1)
        self.image, self.command = io.frames[:, 0].clone(), torch.zeros(1, 3 + body.num_upper)
        self.estimate, self.pushing = torch.zeros(2), body.no.clone()
        self.back_off_reach, self.back_off_steps = BACK_OFF_REACH, float(BACK_OFF_STEPS)
        self.back_off_velocity, self.back_off_left = torch.tensor([BACK_OFF_VELOCITY]), torch.zeros(1, 1)

    def forward(
        self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, goal: Tensor, depth: Tensor | None
    ) -> Tensor:
        sensed, goal = _sensed(gyro, gravity, joint_pos, joint_vel, self.body.num_joints), _checked("goal", goal, 2)
        if depth is not None:
            self.see(depth)
        earlier = self.io.frames
        self.io.frames = torch.where(self.steps_since_frame == 0.0, self.io.see(self.image), earlier)
        self.steps_since_frame = (self.steps_since_frame + 1.0) % self.period
        command, box = self.student(self.io.observe(sensed, self.command, goal), self.student.see(self.io.frames))
        self.command, self.estimate = command.clamp(-1.0, 1.0), box[0, :2]
        self.pushing, self.back_off_left = self.body.yes, torch.zeros_like(self.back_off_left)
        velocity, upper = self.scale(self.command)
        return self.body.controller(sensed, velocity, upper, self.body.no)[0]

    def see(self, depth: Tensor) -> None:
        """Keep a frame until the student next takes one."""
        if not torch.jit.is_tracing():
            if not depth.is_floating_point():
                raise ValueError("depth must be float32 metres, not integers")
            if depth.dim() != 2 or depth.numel() == 0:
                raise ValueError("depth must have shape (rows, columns), or be None")
        self.image = self.io.preprocess(depth.float().unsqueeze(0))

    @torch.jit.export
    def hold(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel, self.body.num_joints)
        # A robot that stops against a box settles onto it, and could not be handed back. So it backs off first.
        at_box = self.pushing & (self.estimate[0] > 0.0) & (self.estimate.norm(p=2, dim=0) < self.back_off_reach)
        steps_left = self.back_off_left.masked_fill(at_box, self.back_off_steps)
        self.back_off_left = (steps_left - 1.0).clamp(min=0.0)
        self._restart_student()
        return self.body.keep_pose(sensed, self.back_off_velocity, steps_left == 0.0)

    @torch.jit.export
    def walk(
        self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, velocity: Tensor, upper_pose: Tensor
    ) -> Tensor:
        targets = self.body(gyro, gravity, joint_pos, joint_vel, velocity, upper_pose)
        self._forget_scene()
        return targets

    @torch.jit.export
    def box(self) -> Tensor:
        return self.estimate.clone()

    @torch.jit.export
    def reset(self) -> None:
        self.body.reset()
        self._forget_scene()

    def _restart_student(self) -> None:
        """It resumes as it starts an episode, with no memory of a scene that may have changed meanwhile."""
        self.io.reset(self.body.yes)
        self.steps_since_frame, self.command = torch.zeros_like(self.steps_since_frame), torch.zeros_like(self.command)
        self.pushing = self.body.no

    def _forget_scene(self) -> None:
        self._restart_student()
        self.image, self.estimate = torch.zeros_like(self.image), torch.zeros_like(self.estimate)
        self.back_off_left = torch.zeros_like(self.back_off_left)


class DeployedOdometry(nn.Module):
    def __init__(self, odometer: Odometer, io: StudentIO, num_joints: int, num_upper: int) -> None:
        super().__init__()
        self.odometer, self.io, self.num_joints = odometer, io, num_joints
        self.no_command, self.no_goal = torch.zeros(1, 3 + num_upper), torch.zeros(1, 2)

    def forward(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel, self.num_joints)
        return self.odometer(self.io.observe(sensed, self.no_command, self.no_goal))[0]

    @torch.jit.export
    def reset(self) -> None:
        self.io.reset(torch.ones(1, 1, dtype=torch.bool))
