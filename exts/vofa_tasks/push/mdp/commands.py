"""The goal, and the judge of whether the box has reached it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTerm, CommandTermCfg
from isaaclab.markers import VisualizationMarkers, VisualizationMarkersCfg
from isaaclab.sim import CylinderCfg, PreviewSurfaceCfg
from isaaclab.utils import configclass

from vofa_sim2real.core import success, t1

if TYPE_CHECKING:
    from vofa_tasks.teacher.env import PushEnv


class GoalCommand(CommandTerm):
    """The episode's goals, one after another. The command is the present one, (n, 2), in the heading frame."""

    _env: PushEnv
    marker: VisualizationMarkers | None = None
    """With ``debug_vis``, a disc on the floor in Isaac Lab's own viewers."""

    def __init__(self, cfg: GoalCommandCfg, env: PushEnv) -> None:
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
        self._judged = 0

    @property
    def command(self) -> torch.Tensor:
        return self._env.robot.to_heading(self.pos_w - self._env.robot.pos_w[:, :2])

    @property
    def finished(self) -> torch.Tensor:
        return self.reached >= self._env.episodes["goal_count"]

    @property
    def late(self) -> torch.Tensor:
        return (self.age >= success.TIME_PER_GOAL * t1.CONTROL_HZ) & ~self.finished

    def judge(self) -> GoalCommand:
        """Apply the success rule, once per step. Terminations call this, as Isaac Lab updates commands after them."""
        env = self._env
        if self._judged != env.common_step_counter:
            self._judged = env.common_step_counter
            self.held = success.held_steps(self.held, env.box.goal_distance, env.box.rot_w[:, 2, 2])
            self.arriving = success.has_arrived(self.held) & ~self.finished & ~self.late
            self.reached += self.arriving
            self.held, self.age = self.held * ~self.arriving, (self.age + 1) * ~self.arriving
        return self

    def move(self, env_id: int, pos_w: torch.Tensor) -> None:
        """Put one environment's present goal elsewhere, and give it its full time again."""
        self.pos_w[env_id], self.age[env_id] = pos_w, 0
        self._env.goal_moved()

    def _next_goal_w(self) -> torch.Tensor:
        episodes = self._env.episodes
        index = torch.minimum(self.reached, episodes["goal_count"].long() - 1)
        return episodes["goals"].take_along_dim(index[:, None, None], 1)[:, 0] + self._env.scene.env_origins[:, :2]

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        for counter in (self.reached, self.held, self.age, self.arriving):
            counter[env_ids] = 0
        self.pos_w[env_ids] = self._next_goal_w()[env_ids]

    def _update_command(self) -> None:
        self.judge()
        if self._env.episodes["goals"].shape[1] > 1:
            self.pos_w = torch.where((self.arriving & ~self.finished).unsqueeze(1), self._next_goal_w(), self.pos_w)
            self._env.goal_moved()

    def _update_metrics(self) -> None:
        pass

    def _set_debug_vis_impl(self, debug_vis: bool) -> None:
        if debug_vis and self.marker is None:
            green = PreviewSurfaceCfg(diffuse_color=(0.2, 0.7, 0.3))
            disc = CylinderCfg(radius=success.GOAL_RADIUS, height=0.01, visual_material=green)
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
