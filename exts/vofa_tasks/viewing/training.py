"""Films a training run now and then."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from vofa_sim2real.core.files import prepare_folder
from vofa_sim2real.viewing.clip import Clip
from vofa_tasks.common.progress import unreported
from vofa_tasks.evaluation.filming import capture, start_clip


class VideoSchedule(NamedTuple):
    """In control steps."""

    length: int
    interval: int


class TrainingVideos(gym.Wrapper):
    """Writes the first environment, exploration and all, to ``step_N.mp4``. N counts on from ``first_step``."""

    def __init__(self, env: Any, folder: Path, schedule: VideoSchedule, first_step: int) -> None:
        super().__init__(env)
        prepare_folder(folder)
        self._folder, self._schedule, self._first_step = folder, schedule, first_step
        self._steps, self._clips = 0, list[Clip]()

    def step(self, action: Any) -> Any:
        result, env = self.env.step(action), self.unwrapped
        phase = self._steps % self._schedule.interval
        if phase < self._schedule.length:
            moment = capture(env, 0)
            if not self._clips or moment.time < self._clips[-1].moments[-1].time:
                self._clips.append(start_clip(env, 0))
            self._clips[-1].moments.append(moment)
        self._steps += 1
        if phase + 1 == min(self._schedule):
            self.flush()
        return result

    def flush(self) -> None:
        """Writes what has been filmed since the last video."""
        if self._clips:
            from vofa_tasks.viewing.animation import write_animation

            start = self._first_step + self._steps - sum(len(clip.moments) for clip in self._clips)
            write_animation(self._clips, self._folder / f"step_{start}.mp4", unreported)
            self._clips = []
