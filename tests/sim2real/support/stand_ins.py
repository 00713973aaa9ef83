"""Simple models with a bundle's interface. Their gains are stiff enough to stand without balancing."""

import functools
import json

import torch

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle_writer import write_bundle
from vofa_sim2real.core.camera import CameraSpec
from vofa_sim2real.core.manifest import json_digest
from vofa_sim2real.core.models import input_sizes
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.learning.model_files import model_files

# No two joints share an angle or a gain, so that a mix-up shows.
_ARMS = [0.2, -1.3, 0.05, -0.5, 0.25, 1.25, -0.06, 0.55]
_LEG = [-0.15, 0.0, 0.0, 0.3, -0.15, 0.0]
POSE = [angle + 0.0002 * index for index, angle in enumerate([0.1, 0.15, *_ARMS, 0.0, *_LEG, *_LEG])]
KP = [gain + index for index, gain in enumerate([30.0] * 10 + [280.0] * 13)]
KD = [gain + 0.01 * index for index, gain in enumerate([1.0] * 10 + [5.0] * 13)]
HEAD_YAW, HEAD_PITCH, SHOULDER = 0, 1, 2


class Policy(torch.nn.Module):
    """Stands still, and shows its inputs in its upper body.

    The head's yaw shows the newest depth, its pitch the goal's x, and the left shoulder the number of calls.
    """

    def __init__(self):
        super().__init__()
        self.pose, self.controller = torch.tensor(POSE), Controller()
        self.goal, self.depth, self.calls = torch.zeros(2), torch.zeros(1), torch.zeros(1)

    def forward(self, gyro, gravity, joint_pos, joint_vel, goal, depth: torch.Tensor | None):
        self.calls, self.goal = self.calls + 1, goal
        if depth is not None:
            self.see(depth)
        shown = torch.cat([0.01 * self.depth, 0.01 * goal[:1], 0.0001 * self.calls, torch.zeros(20)])
        return self.hold(gyro, gravity, joint_pos, joint_vel) + shown

    def see(self, depth):
        self.depth = torch.nan_to_num(depth, 0.0, 0.0, 0.0).mean().view(1)

    @torch.jit.export
    def walk(self, gyro, gravity, joint_pos, joint_vel, velocity, upper_pose):
        return self.controller(gyro, gravity, joint_pos, joint_vel, velocity, upper_pose)

    @torch.jit.export
    def hold(self, gyro, gravity, joint_pos, joint_vel):
        return self.pose + 0.001 * (joint_pos - self.pose)

    @torch.jit.export
    def box(self):
        return self.goal + 1.0

    @torch.jit.export
    def reset(self):
        self.goal, self.depth, self.calls = torch.zeros(2), torch.zeros(1), torch.zeros(1)


class Controller(torch.nn.Module):
    """Stands still, and shows the velocity command in its first three joints."""

    def __init__(self):
        super().__init__()
        self.pose = torch.tensor(POSE)

    def forward(self, gyro, gravity, joint_pos, joint_vel, velocity, upper_pose):
        return torch.cat([upper_pose[:3] + 0.1 * velocity, upper_pose[3:], self.pose[10:]])

    @torch.jit.export
    def hold(self, gyro, gravity, joint_pos, joint_vel):
        return self.pose

    @torch.jit.export
    def reset(self):
        pass


class Odometry(torch.nn.Module):
    """Believes that the robot walks ahead at ``speed``."""

    def __init__(self, speed):
        super().__init__()
        self.velocity = torch.tensor([speed, 0.0])

    def forward(self, gyro, gravity, joint_pos, joint_vel):
        return self.velocity

    @torch.jit.export
    def reset(self):
        pass


@functools.cache
def _files(name, kind, *arguments):
    return model_files({name: kind(*arguments)}, input_sizes(t1.NUM_JOINTS, t1.NUM_UPPER))


def write(folder, *, speed=0.01, kp=KP, robot=t1.T1):
    """Writes a bundle of stand-ins, without odometry if ``speed`` is None."""
    models = _files("policy.pt", Policy) | _files("controller.pt", Controller)
    if speed is not None:
        models |= _files("odometry.pt", Odometry, speed)
    write_bundle(
        folder,
        models,
        robot=robot,
        kp=kp,
        kd=KD,
        default_pose=POSE,
        push_pose=POSE[: t1.NUM_UPPER],
        camera=CameraSpec(),
        provenance={"stage": "student", "trained_on": [Scenario()]},
    )
    return folder


def edit_manifest(folder, edit, *, new_checksum=True):
    """Applies ``edit`` to the manifest's fields. With a new checksum, only the later checks can notice."""
    fields = json.loads((folder / "manifest.json").read_text())
    edit(fields)
    if new_checksum:
        del fields["checksum"]
        fields["checksum"] = json_digest(fields)
    (folder / "manifest.json").write_text(json.dumps(fields))
