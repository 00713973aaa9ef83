"""The high-level command, and the geometry of a push, which teacher and student share."""

import torch
from torch import Tensor, nn

from vofa_sim2real.core.t1 import T1
from vofa_tasks.learning import mirror
from vofa_tasks.learning.controller_spec import ControllerSpec

COMMAND_MIRROR = mirror.join(mirror.TWIST, mirror.upper_body(T1))
COMMAND_SIZE = len(COMMAND_MIRROR)


class CommandScale(nn.Module):
    """Stretches 13 numbers in ±1 over the velocities and poses that the controller was trained on."""

    def __init__(self, spec: ControllerSpec, device: str = "cpu") -> None:
        super().__init__()
        self.up = torch.tensor((*spec.velocity_high, *spec.upper_range), device=device)
        self.down = torch.tensor((*(-low for low in spec.velocity_low), *spec.upper_range), device=device)
        self.centre = torch.tensor((0.0, 0.0, 0.0, *spec.push_pose), device=device)

    def forward(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity, (n, 3), and the upper-body pose, (n, 10)."""
        action = action.clamp(-1.0, 1.0)
        command = self.centre + action * torch.where(action > 0.0, self.up, self.down)
        return command[:, :3], command[:, 3:]

    def inverse(self, command: Tensor) -> Tensor:
        offset = command - self.centre
        return (offset / torch.where(offset > 0.0, self.up, self.down)).clamp(-1.0, 1.0)


GEOMETRY_MIRROR = mirror.join(*[mirror.PLANAR] * 7, *[mirror.SAME] * 3)


def relative_angle(first: Tensor, second: Tensor) -> Tensor:
    """Cosine and sine of the angle from one unit vector to another, (n, 2)."""
    cross = first[:, :1] * second[:, 1:] - first[:, 1:] * second[:, :1]
    return torch.cat([(first * second).sum(1, keepdim=True), cross], 1)


def push_geometry(box: Tensor, goal: Tensor) -> Tensor:
    """Features of where the box and goal are, both (n, 2) in the heading frame, that make the policy nearly linear."""
    to_goal = goal - box
    reach = box.norm(p=2, dim=1, keepdim=True).clamp(min=1e-3)
    remaining_distance = to_goal.norm(p=2, dim=1, keepdim=True).clamp(min=1e-3)
    box_direction = box / reach
    # The direction to the goal fades out as the box arrives, where it would spin.
    push_direction = to_goal / remaining_distance.clamp(min=0.15)
    last_stretch = to_goal / remaining_distance.clamp(min=0.6)
    return torch.cat(
        [
            box * 0.7,
            box_direction,
            goal * 0.3,
            push_direction,
            last_stretch,
            relative_angle(box_direction, push_direction),
            relative_angle(box_direction, to_goal / remaining_distance.clamp(min=1.5)) * 1.5,
            reach.clamp(max=3.0) * 2.0 - 2.5,
            remaining_distance.clamp(max=5.0) * 0.5 - 1.0,
            remaining_distance.clamp(max=0.6) * 3.0 - 1.0,
        ],
        1,
    )
