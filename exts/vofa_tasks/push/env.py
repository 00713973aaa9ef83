"""The environment class that the teacher's and the student's tasks build on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from vofa_sim2real.core.episode import Episode
from vofa_tasks.common.env import VofaEnv
from vofa_tasks.push.box import BoxState
from vofa_tasks.push.episodes import Episodes


class BoxEnv(VofaEnv):
    """A robot, boxes and goals. Episodes come from ``cfg.scenario``, or one each from ``episodes``."""

    cfg: Any

    def __init__(self, cfg: Any, episodes: Sequence[Episode] | None = None, **kwargs: Any) -> None:
        pool, variants = (episodes, len(episodes)) if episodes else cfg.draw_pool()
        self.episodes = Episodes(pool, cfg.scene.num_envs, cfg.sim.device, variants)
        self._box: tuple[object, BoxState] | None = None
        cfg.fit_scene(self.episodes)
        super().__init__(cfg, robot_spec=self.episodes.robot, **kwargs)

    @property
    def box(self) -> BoxState:
        """The box that is to be pushed, as it is now."""
        if self._box is None or self._box[0] is not self.robot:
            self._box = (self.robot, BoxState(self))
        return self._box[1]

    @property
    def goal(self) -> Any:
        """The ``GoalCommand`` term."""
        return self.command_manager.get_term("goal")

    def goal_moved(self) -> None:
        self.box.forget_goal()
