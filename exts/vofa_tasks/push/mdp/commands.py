"""The goal, and the judge of whether the box has reached it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTerm, CommandTermCfg
from isaaclab.markers import VisualizationMarkers, VisualizationMarkersCfg
from isaaclab.sim import CylinderCfg, PreviewSurfaceCfg
from isaaclab.utils import configclass

from vofa_sim2real.core import judge, t1

if TYPE_CHECKING:
    from vofa_tasks.push.env import BoxEnv


class GoalCommand(CommandTerm):
    """The episode's goals, one after another. The command is the present one, (n, 2), in the heading frame."""

    _env: BoxEnv
    marker: VisualizationMarkers | None = None
    """With ``debug_vis``, a disc on the floor in Isaac Lab's own viewers."""

    def __init__(self, cfg: GoalCommandCfg, env: BoxEnv) -> None:
        super().__init__(cfg, env)
        self.pos_w = torch.zeros(self.num_envs, 2, device=self.device)
        self.reached = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        """How many goals have been reached."""
        self.held = torch.zeros_like(self.reached)
        """Steps for which the box has been at the present goal."""
        self.age = torch.zeros_like(self.reached)
        """Steps since the present goal was set."""
        self.arriving = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)
        """Whether a goal was reached in this very step."""
        self._judged, self._has_yaws = 0, bool(env.episodes.pool["goal_yaws"].isfinite().any())

    @property
    def command(self) -> torch.Tensor:
        return self._env.robot.to_heading(self.pos_w - self._env.robot.pos_w[:, :2])

    @property
    def finished(self) -> torch.Tensor:
        return self.reached >= self._env.episodes["goal_count"]

    @property
    def late(self) -> torch.Tensor:
        return (self.age >= judge.TIME_PER_GOAL * t1.CONTROL_HZ) & ~self.finished

    def update_arrivals(self) -> GoalCommand:
        """Apply the success rule, once per step. Terminations call this, as Isaac Lab updates commands after them."""
        env = self._env
        if self._judged != env.common_step_counter:
            self._judged = env.common_step_counter
            self.held = judge.count_hold(self.held, self._is_placed())
            self.arriving = judge.has_arrived(self.held) & ~self.finished & ~self.late
            self.reached += self.arriving
            self.held, self.age = self.held * ~self.arriving, (self.age + 1) * ~self.arriving
        return self

    def move(self, env_id: int, pos_w: torch.Tensor) -> None:
        """Put one environment's present goal elsewhere, and give it its full time again."""
        self.pos_w[env_id], self.age[env_id] = pos_w, 0
        self._env.goal_moved()

    def _present(self, name: str) -> torch.Tensor:
        """The present goal's row of one of the episodes' tables."""
        episodes = self._env.episodes
        if episodes[name].shape[1] == 1:
            return episodes[name][:, 0]
        index = torch.minimum(self.reached, episodes["goal_count"].long() - 1)
        return episodes[name].take_along_dim(index[:, None, None], 1)[:, 0]

    def _is_placed(self) -> torch.Tensor:
        box, angle = self._env.box, self._env.zero_reward
        if self._has_yaws:
            angle = judge.yaw_error(box.outline_w[:, 2], self._present("goal_yaws")[:, 0], *box.size[:, :2].T)
        return judge.is_placed(box.goal_distance, angle, box.rot_w[:, 2, 2], *self._present("goal_tolerances").T)

    def _next_goal_w(self) -> torch.Tensor:
        return self._present("goals") + self._env.scene.env_origins[:, :2]

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        for counter in (self.reached, self.held, self.age, self.arriving):
            counter[env_ids] = 0
        self.pos_w[env_ids] = self._next_goal_w()[env_ids]

    def _update_command(self) -> None:
        self.update_arrivals()
        if self._env.episodes["goals"].shape[1] > 1:
            self.pos_w = torch.where((self.arriving & ~self.finished).unsqueeze(1), self._next_goal_w(), self.pos_w)
            self._env.goal_moved()

    def _update_metrics(self) -> None:
        pass

    def _set_debug_vis_impl(self, debug_vis: bool) -> None:
        if debug_vis and self.marker is None:
            green = PreviewSurfaceCfg(diffuse_color=(0.2, 0.7, 0.3))
            disc = CylinderCfg(radius=judge.GOAL_RADIUS, height=0.01, visual_material=green)
            self.marker = VisualizationMarkers(
                VisualizationMarkersCfg(prim_path="/Visuals/Goal", markers={"goal": disc})
            )
        if self.marker is not None:
            self.marker.set_visibility(debug_vis)

    def _debug_vis_callback(self, event: object) -> None:
        if self.marker is not None:
            places = torch.nn.functional.pad(self.pos_w, (0, 1))
            self.marker.visualize(translations=places, environment_ids=self._env.scene._ALL_INDICES)


@configclass
class GoalCommandCfg(CommandTermCfg):
    class_type: type = GoalCommand
    resampling_time_range: tuple[float, float] = (1e9, 1e9)
    """Goals change when they are reached, never with time."""
