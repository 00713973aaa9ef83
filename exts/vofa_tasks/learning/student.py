"""The student: its input pipeline, its network, and the odometer that is trained beside it."""

from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor, nn

from vofa_sim2real.core.errors import UserError
from vofa_tasks.learning import depth
from vofa_tasks.learning.command import COMMAND_SIZE, GEOMETRY_MIRROR, push_geometry
from vofa_tasks.learning.controller_spec import ControllerSpec

HISTORY = 50
SENSED = 52
FRAME = SENSED + COMMAND_SIZE + 2
"""Gyro, gravity, joint positions, joint velocities, the last command and the goal: 67 numbers."""
GOAL_SCALE = 0.5
BOX_OUTPUTS = 8
"""The box's position, then the six numbers of the teacher's ``box_shape``."""


@dataclass
class StudentInputs:
    """How the student's inputs are prepared. Its checkpoint records this."""

    depth_range: tuple[float, float] = (0.1, 5.5)
    """The depths, in metres, that become 1 and 0."""
    frame_period: int = 10
    """Control steps between depth frames."""
    scales: dict[str, float] = field(
        default_factory=lambda: {"gyro": 0.8, "gravity": 5.0, "upper_pos": 2.0, "lower_pos": 4.0, "joint_vel": 0.3}
    )


class StudentIO(nn.Module):
    """Scales and remembers a batch of robots' readings and depth frames. Both are zero after a reset."""

    history: Tensor
    """The last second, oldest first, (n, 50, 67)."""
    frames: Tensor
    """The last three depth frames, oldest first, (n, 3, 32, 32)."""

    def __init__(self, spec: ControllerSpec, inputs: StudentInputs, count: int, device: str = "cpu") -> None:
        super().__init__()
        joints, upper = len(spec.default_pose), len(spec.push_pose)
        if 6 + 2 * joints != SENSED:
            raise UserError(f"The student's network reads {(SENSED - 6) // 2} joints, but this robot has {joints}.")
        pose = (*spec.push_pose, *spec.default_pose[upper:])
        self.offset = torch.tensor((0, 0, 0, 0, 0, -1, *pose, *[0] * (joints + COMMAND_SIZE + 2)), device=device)
        sizes = {"gyro": 3, "gravity": 3, "upper_pos": upper, "lower_pos": joints - upper, "joint_vel": joints}
        scale = [inputs.scales[name] for name, size in sizes.items() for _ in range(size)]
        self.scale = torch.tensor(scale + [1.0] * COMMAND_SIZE + [GOAL_SCALE] * 2, device=device)
        (self.near, self.far), self.frame_period = inputs.depth_range, inputs.frame_period
        self.history = torch.zeros(count, HISTORY, FRAME, device=device)
        self.frames = torch.zeros(count, depth.FRAMES, depth.SIZE, depth.SIZE, device=device)

    @torch.jit.export
    def reset(self, mask: Tensor) -> None:
        """Forget the past of the robots in ``mask``, (n, 1)."""
        self.history = self.history.masked_fill(mask.unsqueeze(2), 0.0)
        self.frames = self.frames.masked_fill(mask.view(-1, 1, 1, 1), 0.0)

    @torch.jit.export
    def observe(self, sensed: Tensor, command: Tensor, goal: Tensor) -> Tensor:
        """Add one control step. ``command`` is the last one, in ±1; ``goal`` is in the heading frame."""
        frame = (torch.cat([sensed, command, goal], 1) - self.offset) * self.scale
        self.history = torch.cat([self.history[:, 1:], frame.unsqueeze(1)], 1)
        return self.history

    def preprocess(self, metres: Tensor) -> Tensor:
        return depth.preprocess(metres, self.near, self.far)

    @torch.jit.export
    def see(self, image: Tensor) -> Tensor:
        """Add one preprocessed depth frame, (n, 32, 32)."""
        self.frames = torch.cat([self.frames[:, 1:], image.unsqueeze(1)], 1)
        return self.frames


def perceptron(*sizes: int, activation: type[nn.Module] = nn.GELU) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), activation()]
    return nn.Sequential(*layers[:-1])


class TemporalConv(nn.Module):
    """A 1-D convolution over (n, time, channels), as one matrix product, which a CPU does far sooner at this size."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.kernel, self.stride, self.linear = kernel, stride, nn.Linear(inputs * kernel, outputs)

    def forward(self, series: Tensor) -> Tensor:
        count, steps, channels = series.shape
        # Windows end on the newest step, so it is the oldest that are left over.
        series = series[:, (steps - self.kernel) % self.stride :].reshape(count, -1)
        return self.linear(series.unfold(1, self.kernel * channels, self.stride * channels))


@dataclass
class StudentSpec:
    """Sizes of the student's networks. Its checkpoint records this."""

    channels: tuple[int, ...] = (16, 32, 32)
    view: int = 128
    past: int = 64
    locator: tuple[int, ...] = (256, 128)
    head: tuple[int, ...] = (256, 128, 128)
    odometer: tuple[int, ...] = (256, 128)
    published: bool = False
    """Use the paper's network (``PublishedStudent``), whose sizes are fixed."""


class Student(nn.Module):
    """Finds the box, then decides from where it believes the box to be and from all that it has sensed."""

    def __init__(self, spec: StudentSpec) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((depth.FRAMES, *spec.channels)):
            layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.ReLU()]
        cells = spec.channels[-1] * (depth.SIZE >> len(spec.channels)) ** 2
        self.vision = nn.Sequential(*layers, nn.Flatten(), nn.Linear(cells, spec.view), nn.GELU())
        self.memory = nn.Sequential(
            TemporalConv(FRAME, 48, 5, 5),
            nn.GELU(),
            TemporalConv(48, 32, 4, 2),
            nn.GELU(),
            nn.Flatten(),
            nn.Linear(4 * 32, spec.past),
            nn.GELU(),
        )
        self.goal_scale = GOAL_SCALE
        features = spec.view + spec.past + FRAME
        self.locator = perceptron(features, *spec.locator)
        self.box = nn.Linear(spec.locator[-1], BOX_OUTPUTS)
        self.head = perceptron(
            features + spec.locator[-1] + BOX_OUTPUTS + len(GEOMETRY_MIRROR), *spec.head, COMMAND_SIZE
        )

    @torch.jit.export
    def see(self, frames: Tensor) -> Tensor:
        """The embedding of three depth frames, which serves until the next frame."""
        return self.vision((frames * 4.0 - 2.0).contiguous(memory_format=torch.channels_last))

    def forward(self, history: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """The command, (n, 13), and the box estimate, (n, 8), whose first two numbers are its position in metres."""
        features = torch.cat([view, self.memory(history), history[:, -1].to(view.dtype)], 1)
        located = nn.functional.gelu(self.locator(features))
        box = self.box(located).float()
        # The goal's reading is noisy, and a tenth of a second of it is not yet stale.
        goal = history[:, -6:, -2:].mean(1) / self.goal_scale
        believed = torch.cat([box.detach(), push_geometry(box[:, :2].detach(), goal)], 1)
        return self.head(torch.cat([features, located, believed.to(view.dtype)], 1)).float(), box


class PublishedStudent(nn.Module):
    """The paper's student (VOFA Table IV), with ``Student``'s interface.

    The robot needs a box estimate, so a probe reads one off the embeddings. No gradient flows back from it.
    """

    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Conv2d(inputs, outputs, 3, 2, 1) for inputs, outputs in pairwise((1, 8, 16, 16))]
        layers: list[nn.Module] = [layer for convolution in convolutions for layer in (convolution, nn.ReLU())]
        self.each_frame = nn.Sequential(*layers, nn.Flatten(), nn.Linear(256, 32), nn.ReLU())
        self.all_frames = nn.Sequential(nn.Linear(96, 32), nn.ReLU(), nn.Linear(32, 32))
        stages = [
            nn.Linear(FRAME, 30),
            TemporalConv(30, 20, 8, 4),
            TemporalConv(20, 10, 5, 1),
            TemporalConv(10, 10, 5, 1),
        ]
        layers = [layer for stage in stages for layer in (stage, nn.ELU())]
        self.memory = nn.Sequential(*layers, nn.Flatten(), nn.Linear(30, 64), nn.ELU())
        self.head = perceptron(FRAME + 64 + 32, 256, 128, 128, COMMAND_SIZE, activation=nn.ELU)
        self.box = perceptron(FRAME + 64 + 32, 128, BOX_OUTPUTS)

    @torch.jit.export
    def see(self, frames: Tensor) -> Tensor:
        return self.all_frames(self.each_frame(frames.flatten(0, 1).unsqueeze(1)).view(frames.shape[0], -1))

    def forward(self, history: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        features = torch.cat([history[:, -1].to(view.dtype), self.memory(history), view], 1)
        return self.head(features).float(), self.box(features.detach()).float()


AnyStudent = Student | PublishedStudent


def make_student(spec: StudentSpec) -> AnyStudent:
    return PublishedStudent() if spec.published else Student(spec)


class Odometer(nn.Module):
    """Planar velocity in the heading frame, (n, 2), from the proprioceptive part of the student's history."""

    steps: Tensor

    def __init__(self, spec: StudentSpec) -> None:
        super().__init__()
        self.sensed = SENSED
        self.register_buffer("steps", HISTORY - 1 - torch.tensor([0, 1, 2, 4, 7, 11, 16]), persistent=False)
        self.layers = perceptron(7 * SENSED, *spec.odometer, 2)

    def forward(self, history: Tensor) -> Tensor:
        return self.layers(history.index_select(1, self.steps)[..., : self.sensed].flatten(1)).float()
