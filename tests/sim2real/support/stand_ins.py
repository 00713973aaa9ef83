"""Scripted models with a bundle's interface. Their gains are stiff enough to stand without balancing."""

import torch

from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import write_bundle
from vofa_sim2real.core.scenario import Camera, Scenario

# No two joints share an angle or a gain, so that a mix-up shows.
_ARMS = [0.2, -1.3, 0.05, -0.5, 0.25, 1.25, -0.06, 0.55]
_LEG = [-0.15, 0.0, 0.0, 0.3, -0.15, 0.0]
POSE = [angle + 0.0002 * index for index, angle in enumerate([0.1, 0.15, *_ARMS, 0.0, *_LEG, *_LEG])]
KP = [gain + index for index, gain in enumerate([30.0] * 10 + [280.0] * 13)]
KD = [gain + 0.01 * index for index, gain in enumerate([1.0] * 10 + [5.0] * 13)]
HEAD_YAW, HEAD_PITCH, SHOULDER = 0, 1, 2


class Policy(torch.nn.Module):
    """Stands still, and shows its inputs in its upper body.

    The head's yaw shows the newest depth, its pitch the goal's x, and the left shoulder the number of calls. ``box()``
    is at the goal if ``sees_arrival``. From call 25, ``fault`` is "nan", "huge" or "raise".
    """

    def __init__(self, fault="", sees_arrival=False):
        super().__init__()
        self.fault, self.miss = fault, 0.0 if sees_arrival else 1.0
        self.pose = torch.tensor(POSE)
        self.goal, self.depth, self.calls = torch.zeros(2), torch.zeros(()), 0

    def forward(self, gyro, gravity, joint_pos, joint_vel, goal, depth: torch.Tensor | None):
        self.calls += 1
        self.goal = goal
        if depth is not None:
            self.depth = torch.nan_to_num(depth, 0.0, 0.0, 0.0).mean()
        targets = self.hold(gyro, gravity, joint_pos, joint_vel)
        targets[0] += 0.01 * self.depth
        targets[1] += 0.01 * goal[0]
        targets[2] += 0.0001 * self.calls
        if self.calls >= 25:
            if self.fault == "nan":
                targets[5] = float("nan")
            elif self.fault == "huge":
                targets[:] = 1e6 if self.calls % 2 else -1e6
            elif self.fault == "raise":
                raise RuntimeError("the stand-in broke")
        return targets

    @torch.jit.export
    def hold(self, gyro, gravity, joint_pos, joint_vel):
        return self.pose + 0.001 * (joint_pos - self.pose)

    @torch.jit.export
    def box(self):
        return self.goal + self.miss

    @torch.jit.export
    def reset(self):
        self.goal, self.depth, self.calls = torch.zeros(2), torch.zeros(()), 0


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


def write(folder, *, speed=0.01, kp=KP, stage="student", **policy):
    """Writes a bundle of stand-ins, without odometry if ``speed`` is None."""
    models = {"policy.pt": Policy(**policy), "controller.pt": Controller()}
    if speed is not None:
        models["odometry.pt"] = Odometry(speed)
    write_bundle(
        folder,
        {name: torch.jit.script(model) for name, model in models.items()},
        kp=kp,
        kd=KD,
        default_pose=POSE,
        push_pose=POSE[: t1.NUM_UPPER],
        camera=Camera(),
        provenance={"stage": stage, "trained_on": [Scenario()]},
    )
    return folder
