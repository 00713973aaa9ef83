"""The ``controller`` suite: walking against a steady backward force on the hands, stopping, and kicks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from vofa_sim2real.core import judge, t1
from vofa_tasks.common.progress import Report, part, unreported
from vofa_tasks.evaluation.batches import BATCH, batch_seed, step_only, without_resets
from vofa_tasks.evaluation.filming import BatchFilm
from vofa_tasks.evaluation.motion import MotionMeter
from vofa_tasks.evaluation.results import EpisodeResult

if TYPE_CHECKING:
    from vofa_tasks.evaluation.policies import Policy

KICK_TIME = 5.0
LEAD_IN = 3.0
"""Seconds in which the robot raises its arms and takes up the load. Falls count from the start, errors after this."""
STOP_WITHIN = 3.0
_STILL = 0.1
"""A foot slower than this, in m/s, is planted."""


@dataclass(frozen=True)
class Walk:
    """``force`` is in newtons on both hands together; ``walk`` and ``stand`` are in seconds, and the rest in m/s."""

    name: str
    force: float
    walk: float = 20.0
    stand: float = 0.0
    speed: float = 0.4
    kick: float = 0.0
    """Added to the trunk's velocity at ``KICK_TIME``, in a direction that is drawn."""

    @property
    def stop(self) -> float:
        """When it is told to stand."""
        return LEAD_IN + self.walk if self.walk else 0.0

    @property
    def seconds(self) -> float:
        return self.stop + self.stand


WALKS = (
    *(Walk(f"{force}N", force) for force in (0, 40, 80, 120)),
    *(Walk(f"hold_{force}N", force, walk=3.0, stand=STOP_WITHIN + 30.0) for force in (0, 80)),
    Walk("stand", 0, walk=0.0, stand=STOP_WITHIN + 60.0, speed=0.0),
    Walk("slow", 0, speed=0.1),
    Walk("backwards", 0, speed=-0.3),
    Walk("kick_walking", 0, walk=7.0, kick=0.5),
    Walk("kick_standing", 0, walk=0.0, stand=10.0, speed=0.0, kick=0.5),
)


def command_by_hand(cfg: Any) -> None:
    """Leave the robot to whatever is written into its commands: no new draws, no kicks, and forces applied whole."""
    cfg.events.kick, cfg.commands.hand_force.eased, cfg.commands.hand_force.level = None, False, 1.0
    for command in vars(cfg.commands).values():
        command.resampling_time_range = (1e9, 1e9)


def _kick(env: Any, speed: float) -> None:
    angle, robot = env.noise.uniform("kick", 1) * math.tau, env.scene["robot"]
    velocity = robot.data.root_com_vel_w.torch.clone()
    velocity[:, :2] += speed * torch.cat([angle.cos(), angle.sin()], 1)
    robot.write_root_com_velocity_to_sim_index(root_velocity=velocity)


def run_walk(
    policy: Policy,
    walk: Walk,
    count: int,
    seed: int,
    report: Report = unreported,
    only: int | None = None,
    **options: Any,
) -> list[EpisodeResult]:
    """Every one of ``count`` episodes, or ``only`` the one with that index."""
    results: list[EpisodeResult] = []
    for first in range(0, count, BATCH):
        size, noise_seed = min(BATCH, count - first), batch_seed(seed, walk.name, first)
        if rows := [row for row in range(size) if only in (None, first + row)]:
            verdicts = _run_batch(policy, walk, size, noise_seed, part(report, first, size, count), rows, **options)
            results += [EpisodeResult(walk.name, first + i, **verdict) for i, verdict in verdicts.items()]
    return results


def _run_batch(
    policy: Policy,
    walk: Walk,
    count: int,
    seed: int,
    report: Report,
    rows: Sequence[int],
    overrides: Sequence[str],
    launcher_args: dict[str, Any] | None,
    watch: Callable[[Any, Any, torch.Tensor], None] | None = None,
) -> dict[int, dict[str, Any]]:
    cfg = without_resets(policy.env_cfg(overrides), count, seed)
    command_by_hand(cfg)
    with policy.running(cfg, None, launcher_args, quiet=True) as (env, act):
        terms = [env.command_manager.get_term(name) for name in ("velocity", "upper_pose", "hand_force")]
        velocity, pose, force = (term.value for term in terms)

        def command(time: float) -> None:
            velocity[:] = velocity.new_tensor((walk.speed, 0.0, 0.0, time >= walk.stop))
            force[:] = force.new_tensor((-walk.force / 2 * (time >= 1.0), 0.0, 0.0) * 2 + (0.3, 0.0))

        pose[:] = env.drive.io.push_pose
        command(0.0)
        for term in terms:
            # What the reset drew would depend on the number of episodes, and reach the first observation.
            term.draw = lambda count, value=term.value: value[:count]
        obs, _ = env.reset()
        meter, film = MotionMeter(env), BatchFilm(env)
        running = torch.zeros(env.num_envs, dtype=torch.bool, device=env.device)
        running[rows] = True
        ended, moved, steps = (torch.zeros(env.num_envs, device=env.device) for _ in range(3))
        sums = torch.zeros(env.num_envs, 2, device=env.device)
        stop, arms = walk.stop, env.joint_ids("left_arm", "right_arm")
        for step in range(round(walk.seconds * t1.CONTROL_HZ)):
            time = step * t1.CONTROL_DT
            report((time + t1.CONTROL_DT) / walk.seconds)
            command(time)
            if walk.kick and step == round(KICK_TIME * t1.CONTROL_HZ):
                _kick(env, walk.kick)
            step_only(env, running)
            obs, *_ = env.step(act(obs))
            robot = env.robot
            meter.update(running)
            film.step()
            if watch is not None:
                if not running.any():
                    break
                watch(env, act, running)
            ended += running * t1.CONTROL_DT
            running &= ~judge.has_fallen(robot.pos_w[:, 2], robot.rot_w[:, 2, 2])
            if LEAD_IN <= time < stop:
                arm_error = (robot.joint_pos[:, arms] - pose[:, arms]).abs().mean(1)
                sums += torch.where(running.unsqueeze(1), torch.stack([robot.twist[:, 0], arm_error], 1), 0.0)
                steps += running
            moved[running & (robot.foot_vel_w[..., :3].norm(dim=-1).amax(1) > _STILL)] = time - stop

        verdicts = {}
        for i in rows:
            outcome, cause, measures = "success", "kept its feet", meter.measures(i)
            if not running[i]:
                outcome, cause = "fall_after_contact" if walk.force else "fall_before_contact", "fall"
            elif walk.stand and not walk.kick:
                measures["time_to_stand"] = float(moved[i])
                if moved[i] > STOP_WITHIN:
                    outcome, cause = "other", "feet moved"
            if steps[i]:
                speed, arm = (sums[i] / steps[i]).tolist()
                measures |= {"speed_error": abs(speed - walk.speed), "arm_error": arm}
            verdicts[i] = {"outcome": outcome, "cause": cause, "time": round(float(ended[i]), 2), "measures": measures}
        film.attach(verdicts)
        return verdicts
