"""The student's learner: DAgger with a replay buffer and a falling share of teacher steps."""

from __future__ import annotations

import math
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn
from torch.nn.functional import huber_loss, mse_loss

from vofa_tasks.learning import networks
from vofa_tasks.learning.command import COMMAND_SIZE
from vofa_tasks.learning.learner import Learner
from vofa_tasks.learning.machine import has_fast_bfloat16
from vofa_tasks.learning.playable import Playable
from vofa_tasks.learning.student import SENSED, AnyStudent, Odometer, StudentSpec, make_student

_WANDERING_STEPS, _STANDING_SHARE = 100, 0.2
"""How long a random command lasts, and the share of them that are to stand."""
_UPPER_BODY_DROPOUT = 0.5
"""The odometer also learns with head and arms shown at rest in the pushing pose, which serves for any other pose."""
_LOSS_WEIGHTS = {"command": 10.0, "box_position": 20.0, "box_shape": 1.0, "odometry": 10.0}


class ReplayBuffer:
    """A ring of samples in half precision. It stays in the host's memory, as it would fill a small GPU's."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self._columns: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, **rows: Tensor) -> None:
        for name, values in rows.items():
            if name not in self._columns:
                self._columns[name] = torch.empty(self.capacity, *values.shape[1:], dtype=torch.float16, device="cpu")
            slots = torch.arange(self.added, self.added + len(values), device="cpu") % self.capacity
            self._columns[name].index_copy_(0, slots, values.half().cpu())
        self.added += len(slots)

    def sample(self, count: int, device: str) -> dict[str, Tensor]:
        slots = torch.randint(len(self), (count,), device="cpu")
        return {name: column.index_select(0, slots).to(device).float() for name, column in self._columns.items()}


class StudentPolicy(nn.Module):
    """The student on an environment's observations. It embeds each depth stack once, however many steps it serves."""

    def __init__(self, student: AnyStudent) -> None:
        super().__init__()
        self.student = student
        self.box = torch.empty(0)
        """The latest estimate of the box's position in the heading frame, (n, 2)."""
        self._frames, self._view = torch.empty(0, device="cpu"), torch.empty(0, device="cpu")

    def forward(self, obs: TensorDict | dict[str, Tensor]) -> Tensor:
        # Comparing would stall a GPU for longer than embedding takes it.
        if obs["depth"].is_cuda or not torch.equal(obs["depth"], self._frames):
            self._frames, self._view = obs["depth"], self.student.see(obs["depth"])
        command, box = self.student(obs["policy"], self._view)
        self.box = box[:, :2]
        return command


class WholeStudent(nn.Module):
    """The student as one stateless function of its two inputs."""

    def __init__(self, student: AnyStudent) -> None:
        super().__init__()
        self.student = student

    def forward(self, history: Tensor, frames: Tensor) -> Tensor:
        return self.student(history, self.student.see(frames))[0]


class Dagger(Learner):
    stage = "student"

    def __init__(self, obs: TensorDict, env: Any, cfg: dict[str, Any], device: str) -> None:
        super().__init__(obs, env, cfg, device)
        self._settings = cfg["algorithm"]
        spec = StudentSpec(**self._settings["network"])
        self._student = make_student(spec)
        self.modules.update({"student": self._student, "odometer": Odometer(spec)})
        self.modules.to(device)
        self._policy = StudentPolicy(self._student)
        example = {group: obs[group] for group in ("policy", "depth")}
        self._playable = Playable(WholeStudent(self._student), example, torch.zeros(1))
        self.optimisers["student"] = torch.optim.AdamW(self.modules.parameters(), weight_decay=0.01, fused=True)
        self._teacher = networks.mlp(self.env.parents["teacher"]["policy"]["teacher"]).to(device)
        self._buffer = ReplayBuffer(max(self._settings["buffer"] // self.ranks, len(obs)))
        self._autocast = torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16(device))
        self._weights = torch.tensor(self._settings["command_weights"], device=device)
        self._taught, self._learnt = torch.zeros(len(obs), 1, dtype=torch.bool, device=device), 0
        self._wandering, self._random_command = self._taught.clone(), torch.zeros(len(obs), COMMAND_SIZE, device=device)
        upper = [float(i < self.env.robot_spec.num_upper) for i in range(len(self.env.robot_spec.joints))]
        self._upper_body = torch.tensor([0.0] * 6 + upper * 2, device=device)

    @property
    def teacher_share(self) -> float:
        last = self._settings["last_teacher_share"]
        return last + (1.0 - last) * max(1.0 - self.progress / self._settings["teacher_until"], 0.0)

    def act(self, obs: TensorDict) -> Tensor:
        if self.env.common_step_counter % _WANDERING_STEPS == 0:
            draw = torch.rand_like(self._wandering, dtype=torch.float)
            self._wandering = draw < self._settings["wandering_share"]
            self.env.drive.stand = draw < self._settings["wandering_share"] * _STANDING_SHARE
            self._random_command = 2.0 * torch.rand_like(self._random_command) - 1.0
            self._random_command[:, :3] *= torch.rand_like(self._random_command[:, :3]).sqrt()
        return torch.where(self._wandering, self._random_command, self._push(obs))

    def _push(self, obs: TensorDict) -> Tensor:
        """The student's command, or the teacher's for its share of the robots. Keeps the samples that are due."""
        # A period that shares no factor with the camera's meets frames of every age.
        step, period, driving = self.env.common_step_counter, self._settings["sample_period"], self.teacher_share > 0.0
        self.env.decision_period = 1 if driving else period
        if step % self.cfg["num_steps_per_env"] == 0:
            self._taught = torch.rand_like(self._taught, dtype=torch.float) < self.teacher_share
        with self._autocast:
            command = self._policy(obs)
        if step % self.env.decision_period:
            return command
        label = self._teacher(obs["teacher"]).clamp(-1.0, 1.0)
        if step % period == 0:
            self._buffer.add(history=obs["policy"], frames=obs["depth"], command=label, truth=obs["truth"])
        return torch.where(self._taught, label, command)

    def learn(self) -> dict[str, float]:
        settings, optimiser = self._settings, self.optimisers["student"]
        high, low = settings["learning_rate"]
        optimiser.param_groups[0]["lr"] = low + (high - low) * (1 + math.cos(math.pi * self.progress)) / 2
        batch_size = max(settings["batch"] // self.ranks, 1)
        batches = math.ceil((self._buffer.added - self._learnt) * settings["reuse"] / batch_size)
        self._learnt = self._buffer.added
        totals = torch.zeros(4, device=self.device)
        for _ in range(batches):
            losses = self._losses(self._buffer.sample(batch_size, self.device))
            self.descend(optimiser, losses.sum())
            totals += losses.detach() / batches
        return {**dict(zip(_LOSS_WEIGHTS, totals.tolist(), strict=True)), "teacher_share": self.teacher_share}

    def _losses(self, batch: dict[str, Tensor]) -> Tensor:
        history, truth = batch["history"], batch["truth"]
        # Copying its own last command is a shortcut that keeps the student from looking; often it may not.
        history[..., SENSED:-2] *= torch.rand_like(history[:, :1, :1]) >= self._settings["command_dropout"]
        with self._autocast:
            command, box = self._student(history, self._student.see(batch["frames"]))
            hidden = (torch.rand_like(history[:, :1, :1]) < _UPPER_BODY_DROPOUT) * self._upper_body
            velocity = self.modules["odometer"](history[..., :SENSED] * (1.0 - hidden))
        imitation = (huber_loss(command, batch["command"], reduction="none", delta=0.1) * self._weights).mean()
        position = huber_loss(box[:, :2], truth[:, :2], delta=0.05)
        shape = huber_loss(box[:, 2:], truth[:, 2:-2], delta=0.2)
        # Squared error, as its minimum is unbiased and odometry sums whatever bias is left.
        losses = (imitation, position, shape, mse_loss(velocity, truth[:, -2:]))
        return torch.stack([loss * weight for loss, weight in zip(losses, _LOSS_WEIGHTS.values(), strict=True)])

    def get_policy(self) -> nn.Module:
        return self._playable

    def policy(self) -> dict[str, dict[str, Any]]:
        spec = self._settings["network"]
        return {name: {"spec": spec, "weights": module.state_dict()} for name, module in self.modules.items()}
