"""The environment class of the teacher's task."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import skrl
from vofa_tasks.push.env import BoxEnv


class PushEnv(BoxEnv):
    """Under skrl, whose checkpoints hold only networks, it leaves the rest of one in the run's folder."""

    def __init__(self, cfg: Any, **kwargs: Any) -> None:
        super().__init__(cfg, **kwargs)
        if skrl.needs_task_file(cfg.log_dir):
            task = checkpoints.describe_task("teacher", self, cfg.seed, 0, 0.0)
            checkpoints.save(task, Path(cfg.log_dir, skrl.TASK_FILE))
