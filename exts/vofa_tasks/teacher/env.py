"""The environment class of the teacher's and the student's tasks."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_tasks import suites
from vofa_tasks.common.env import VofaEnv
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import skrl
from vofa_tasks.push.box import BoxState
from vofa_tasks.push.episodes import Episodes

if TYPE_CHECKING:
    from vofa_tasks.push.mdp.commands import GoalCommand
    from vofa_tasks.teacher.env_cfg import TeacherEnvCfg


class PushEnv(VofaEnv):
    """A robot, a box and a goal. Episodes come from ``cfg.scenario``, or one each from ``episodes``."""

    cfg: TeacherEnvCfg

    def __init__(self, cfg: TeacherEnvCfg, episodes: Sequence[Episode] | None = None, **kwargs: Any) -> None:
        pool = episodes
        if pool is None:
            scenarios, rng = suites.load(cfg.scenario), episode_rng(cfg.seed or 0, "training", 0)
            size = min(cfg.pool_size, 200 * cfg.scene.num_envs)
            pool = [draw(scenarios[i % len(scenarios)], rng) for i in range(size)]
        self.episodes = Episodes(pool, cfg.scene.num_envs, cfg.sim.device, fixed=episodes is not None)
        cfg.fit_scene(self.episodes)
        self._box: tuple[object, BoxState] | None = None
        super().__init__(cfg, **kwargs)
        run = Path(cfg.log_dir or "")
        if "skrl" in run.parts and not (run / skrl.TASK_FILE).exists():
            checkpoints.save(checkpoints.describe_task("teacher", self, cfg.seed, 0, 0.0), run / skrl.TASK_FILE)

    @property
    def box(self) -> BoxState:
        """The box as it is now."""
        if self._box is None or self._box[0] is not self.robot:
            self._box = (self.robot, BoxState(self))
        return self._box[1]

    @property
    def goal(self) -> GoalCommand:
        return self.command_manager.get_term("goal")

    def goal_moved(self) -> None:
        self.box.forget_goal()
