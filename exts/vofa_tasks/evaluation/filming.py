"""Takes clips from Isaac Lab's environments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vofa_sim2real.viewing.clip import Clip, GoalMark, Moment, describe_boxes
from vofa_tasks.evaluation.results import FILM_STEPS, ClipQuota
from vofa_tasks.push.episodes import NO_OBSTACLE


def start_clip(env: Any, index: int) -> Clip:
    """A clip of the episode that an environment is in, with no moments yet."""
    if not hasattr(env, "episodes"):
        return Clip(env.robot_spec)
    names = ("box_size", "box_mass", "box_friction", "goal_tolerances", "obstacles")
    size, mass, friction, tolerances, obstacles = (env.episodes[name][index].cpu().numpy().copy() for name in names)
    goals, obstacles = [GoalMark(float(tolerances[0, 0]))], obstacles[obstacles[:, 0] < NO_OBSTACLE[0]]
    return Clip(env.robot_spec, size[None], goals, [0], obstacles, caption=describe_boxes([mass], [friction]))


def _states(env: Any) -> Tensor:
    """A row for each environment: the trunk's pose, the joints' angles, and then any box's pose and goal."""
    origins, trunk = env.scene.env_origins, env.scene["robot"].data.root_link_pose_w.torch
    columns = [trunk[:, :3] - origins, trunk[:, 3:], env.robot.joint_pos]
    if hasattr(env, "episodes"):
        columns += [env.box.pose_w[:, :3] - origins, env.box.pose_w[:, 3:], env.goal.pos_w - origins[:, :2]]
    return torch.cat(columns, 1)


def _moment(env: Any, time: float, state: Tensor) -> Moment:
    trunk, joint_pos, box, goal = np.split(state.cpu().numpy().copy(), np.cumsum([7, len(env.robot_spec.joints), 7]))
    return Moment(time, trunk, joint_pos, box.reshape(-1, 7), np.pad(goal.reshape(-1, 2), ((0, 0), (0, 1))))


def capture(env: Any, index: int, actor: Any = None) -> Moment:
    """One environment as it is now, with what a student sees and believes if ``actor`` is one."""
    moment = _moment(env, float(env.episode_length_buf[index]) * env.step_dt, _states(env)[index])
    if hasattr(actor, "box"):
        offset = (env.robot.heading_w[index, :2, :2] @ actor.box[index]).cpu().numpy()
        moment.estimate = np.append(moment.trunk[:2] + offset, float(env.box.size[index, 2]))
        moment.depth = env.io.frames[index, -1].cpu().numpy().copy()
    return moment


class BatchFilm:
    """Films episodes that run side by side, since it is not known beforehand which will fail."""

    def __init__(self, env: Any) -> None:
        self._env, self._steps, self._states = env, 0, [_states(env)]

    def step(self) -> None:
        self._steps += 1
        if self._steps % FILM_STEPS == 0:
            self._states.append(_states(self._env))

    def attach(self, verdicts: Mapping[int, dict[str, Any]]) -> None:
        """Gives a ``clip`` to the first few of the environments' verdicts."""
        env, quota, period = self._env, ClipQuota(), FILM_STEPS * self._env.step_dt
        states = [*self._states, _states(env)]
        for index, verdict in sorted(verdicts.items()):
            if quota.admits(verdict["cause"]):
                clip, end = start_clip(env, index), verdict["time"]
                times = [*np.arange(0.0, end - 1e-6, period).tolist(), end]
                clip.moments = [_moment(env, time, state[index]) for time, state in zip(times, states, strict=False)]
                verdict["clip"] = clip
