"""The models of a bundle: the training modules, wrapped for one robot and scripted. See docs/deployment.md."""

import torch
from torch import Tensor, nn

from vofa_tasks.learning import depth as depth_images
from vofa_tasks.learning.command import COMMAND_SIZE, CommandScale
from vofa_tasks.learning.controller import Controller
from vofa_tasks.learning.depth import preprocess
from vofa_tasks.learning.student import AnyStudent, Odometer, StudentIO


def _sensed(gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
    if gyro.shape != (3,) or gravity.shape != (3,) or joint_pos.shape != (23,) or joint_vel.shape != (23,):
        raise ValueError("Expected gyro[3], gravity[3], joint_pos[23] and joint_vel[23], unbatched.")
    return torch.cat([gyro, gravity, joint_pos, joint_vel]).unsqueeze(0)


class DeployedController(nn.Module):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.controller = controller
        self.yes, self.no = torch.ones(1, 1, dtype=torch.bool), torch.zeros(1, 1, dtype=torch.bool)

    def forward(
        self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, velocity: Tensor, upper_pose: Tensor
    ) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel)
        return self.controller(sensed, velocity.view(1, 3), upper_pose.view(1, 10), self.no)[0]

    @torch.jit.export
    def hold(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel)
        upper = torch.where(self.controller.io.fresh, sensed[:, 6:16], self.controller.io.upper)
        return self.controller(sensed, self.controller.io.velocity, upper, self.yes)[0]

    @torch.jit.export
    def reset(self) -> None:
        self.controller.io.reset(self.yes)


class DeployedPolicy(nn.Module):
    def __init__(self, student: AnyStudent, io: StudentIO, scale: CommandScale, body: DeployedController) -> None:
        super().__init__()
        self.student, self.io, self.scale, self.body = student, io, scale, body
        self.period, self.calls = depth_images.PERIOD, 0
        self.image, self.view = io.frames[:, 0].clone(), student.see(io.frames)
        self.command, self.estimate = torch.zeros(1, COMMAND_SIZE), torch.zeros(2)
        self.retreat_velocity, self.retreat_steps, self.retreating = torch.tensor([-0.3, 0.0, 0.0]), 70, 0

    def forward(
        self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor, goal: Tensor, depth: Tensor | None
    ) -> Tensor:
        if depth is not None:
            if depth.dim() != 2:
                raise ValueError("Expected depth[rows, columns] in metres, or None.")
            self.image = preprocess(depth.unsqueeze(0))
        if self.calls % self.period == 0:
            self.view = self.student.see(self.io.see(self.image))
        self.calls, self.retreating = self.calls + 1, 0
        history = self.io.observe(_sensed(gyro, gravity, joint_pos, joint_vel), self.command, goal.view(1, 2))
        command, box = self.student(history, self.view)
        self.command, self.estimate = command.clamp(-1.0, 1.0), box[0, :2]
        velocity, upper = self.scale(self.command)
        return self.body(gyro, gravity, joint_pos, joint_vel, velocity, upper)

    @torch.jit.export
    def hold(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        # A robot that stops against a box settles onto it, and could not be handed back. So it backs off first.
        if self.calls > 0 and bool(self.estimate[0] > 0.0) and bool(self.estimate.norm() < 1.5):
            self.retreating = self.retreat_steps
        # The student resumes as it starts an episode, with no memory of a scene that may have changed meanwhile.
        self._forget()
        if self.retreating > 0:
            self.retreating -= 1
            return self.body(gyro, gravity, joint_pos, joint_vel, self.retreat_velocity, self.body.controller.io.upper)
        return self.body.hold(gyro, gravity, joint_pos, joint_vel)

    @torch.jit.export
    def box(self) -> Tensor:
        return self.estimate.clone()

    @torch.jit.export
    def reset(self) -> None:
        self.body.reset()
        self._forget()
        self.retreating = 0
        self.image, self.estimate = torch.zeros_like(self.image), torch.zeros_like(self.estimate)

    def _forget(self) -> None:
        self.io.reset(self.body.yes)
        self.calls, self.command = 0, torch.zeros_like(self.command)


class DeployedOdometry(nn.Module):
    def __init__(self, odometer: Odometer, io: StudentIO) -> None:
        super().__init__()
        self.odometer, self.io = odometer, io
        self.no_command, self.no_goal = torch.zeros(1, COMMAND_SIZE), torch.zeros(1, 2)

    def forward(self, gyro: Tensor, gravity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        sensed = _sensed(gyro, gravity, joint_pos, joint_vel)
        return self.odometer(self.io.observe(sensed, self.no_command, self.no_goal))[0]

    @torch.jit.export
    def reset(self) -> None:
        self.io.reset(torch.ones(1, 1, dtype=torch.bool))
