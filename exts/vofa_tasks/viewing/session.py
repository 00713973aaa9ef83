"""Plays episode after episode for a live view, at the user's pace. Its methods belong to the thread that runs it."""

from __future__ import annotations

import contextlib
import math
import queue
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vofa_sim2real.core.episode import Episode, shove_speed
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.viewing.clip import Clip, Moment
from vofa_tasks.evaluation.diagnosis import diagnose
from vofa_tasks.evaluation.results import EpisodeResult
from vofa_tasks.viewing import layout
from vofa_tasks.viewing.playing import Player, Take, Watcher

if TYPE_CHECKING:
    from vofa_tasks.evaluation.walking import Walk

SHOVE = 0.5
"""How far a shove slides the box, in metres."""
_FRAME_PERIOD, _MOST_LAG, _LINGER = 0.04, 0.2, 4.0
"""Seconds on the wall's clock."""


class View(Protocol):
    def refresh(self) -> None:
        """Show the session's state, which has changed in more than its time."""

    def show(self, clip: Clip, moment: Moment) -> None: ...


class _Restart(BaseException):
    """Leaves a running episode. It is no ``Exception``, which would be scored as a crash of the pilot."""


class _Finished(BaseException):
    pass


class Session:
    """Other threads reach it through :meth:`ask`."""

    def __init__(self, player: Player, suite: str | Path, seed: int) -> None:
        self.player, self.suite, self.seed = player, suite, seed
        self.cells: Sequence[Scenario | Walk] = player.cells(suite)
        self.cell, self.index = self.cells[0], 0
        self.layout = self._draw(player, self.cell, 0)
        """The episode as it starts. A controller's walk has none."""
        self.is_edited = self.wants_pilot = self.is_paused = self.is_held = False
        self.speed = 1.0
        self.take: Take | None = None
        self.result: EpisodeResult | None = None
        """Of the episode on show, once it has ended."""
        self.last_result: EpisodeResult | None = None
        self.tally: Counter[str] = Counter()
        """The finished episodes of this policy and cell: ``success``, or the cause of failure."""
        self.refusal = ""
        self._last_moment: Moment
        self._has_started = False
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._steps_allowed, self._steps_left, self._deadline, self._shown_at = 0, math.inf, 0.0, 0.0

    @property
    def needs_pilot(self) -> bool:
        is_job = isinstance(self.cell, Scenario) and self.cell.is_job
        return is_job or (self.layout is not None and bool(np.isfinite(self.layout.goal_yaws).any()))

    @property
    def with_pilot(self) -> bool:
        return self.needs_pilot or self.wants_pilot

    def ask(self, request: Callable[[], None]) -> None:
        self._requests.put(request)

    def _draw(self, player: Player, cell: Scenario | Walk, index: int) -> Episode | None:
        return player.draw(cell, self.seed, index)[0] if isinstance(cell, Scenario) else None

    def choose(self, player: Player, suite: str | Path, cell_name: str | None) -> None:
        """Changes nothing if the choice is refused. Another policy meets the same episode, edits and all."""
        if (player.stage == "controller") != (self.player.stage == "controller"):
            suite = player.default_suite
        cells = player.cells(suite)
        cell = next((cell for cell in cells if cell.name == cell_name), cells[0])
        if cell != self.cell:
            self.index, self.layout, self.is_edited, self.wants_pilot = 0, self._draw(player, cell, 0), False, False
        elif isinstance(cell, Scenario):
            player.is_plain(cell, self.with_pilot)
            self.layout = self._carried_over(self._draw(player, cell, self.index))
        self.player, self.suite, self.cells, self.cell, self.tally = player, suite, cells, cell, Counter()
        self.last_result = None
        self.again()

    def _carried_over(self, episode: Episode | None) -> Episode | None:
        """The robot is the new policy's own, so only the room is taken from an edited layout."""
        return layout.with_room_of(episode, self.layout) if episode and self.layout and self.is_edited else episode

    def go_to(self, index: int) -> None:
        self.layout, self.index, self.is_edited = self._draw(self.player, self.cell, index), index, False
        self.again()

    def again(self) -> None:
        self.is_held = False
        raise _Restart

    def step(self) -> None:
        self.is_paused, self._steps_allowed = True, 1

    def use_pilot(self, wanted: bool) -> None:
        assert isinstance(self.cell, Scenario)
        self.player.is_plain(self.cell, wanted)
        self.wants_pilot = wanted
        self.again()

    def is_live(self, thing: layout.Thing) -> bool:
        """Whether a thing can move while the episode goes on, as a push's only goal can."""
        is_running = self.take is not None and self.take.move_goal is not None and self.result is None
        return is_running and thing.kind == "goal" and self.layout is not None and len(self.layout.goals) == 1

    def move(self, thing: layout.Thing, pose: Pose) -> None:
        assert self.layout is not None and isinstance(self.cell, Scenario)
        edited = layout.moved(self.layout, thing, pose)
        has_yaw = bool(np.isfinite(edited.goal_yaws).any())
        self.player.is_plain(self.cell, has_yaw)
        self.layout, self.is_edited = edited, True
        if has_yaw or not self.is_live(thing):
            self.again()
        assert self.take is not None and self.take.move_goal is not None
        self.take.move_goal(np.array(pose[:2]))

    def add_obstacle(self) -> None:
        assert self.layout is not None
        self.layout, self.is_edited = layout.with_obstacle(self.layout), True
        self.again()

    def shove(self, side: float) -> None:
        if self.take and self.take.shove and self.layout and self.result is None:
            self.take.shove(side * shove_speed(self.layout.box_friction, SHOVE))

    def run(self, view: View, steps: int | None = None, also: Watcher | None = None) -> None:
        """Until interrupted, or for a number of control steps in all."""
        self._steps_left = steps or math.inf

        def watch(take: Take) -> None:
            if also is not None:
                also(take)
            self._after_step(view, take)

        with contextlib.suppress(_Finished):
            while True:
                with contextlib.suppress(_Restart):
                    self._play(view, watch)

    def _play(self, view: View, watch: Watcher) -> None:
        self.take = self.result = None
        view.refresh()
        edited = self.layout if self.is_edited else None
        try:
            result = self.player.run(self.cell, self.seed, self.index, watch, edited, self.with_pilot)
        except UserError as error:
            # A mistake on the command line ends the program; a choice in the page that will not run must not.
            if not self._has_started:
                raise
            self.take, self.refusal = None, str(error)
            view.refresh()
            while True:
                self._serve(view, _MOST_LAG)
        self.result = self.last_result = result
        cause = diagnose(result)
        self.tally["success" if result.outcome == "success" else cause] += 1
        print(f"{result.cell} {result.index}: {cause} after {result.time:.1f} s", flush=True)
        if self.take is not None:
            self.take.clip.ending = cause
        self._show(view)
        view.refresh()
        # The next episode would throw the user's own layout away, so that waits for their word.
        until = time.monotonic() + _LINGER
        while self.is_edited or self.is_paused or self.is_held or time.monotonic() < until:
            self._serve(view, _MOST_LAG)
        self.go_to(self.index + 1)

    def _show(self, view: View) -> None:
        if self.take is not None and not self.is_held:
            self._shown_at = time.monotonic()
            view.show(self.take.clip, self.take.capture() if self.result is None else self._last_moment)

    def _after_step(self, view: View, take: Take) -> None:
        is_first, self.take, self._last_moment = take is not self.take, take, take.capture()
        if is_first:
            self._has_started = True
            view.refresh()
        if is_first or self.is_paused or time.monotonic() >= self._shown_at + _FRAME_PERIOD:
            self._show(view)
        self._steps_left -= 1
        if self._steps_left <= 0:
            raise _Finished
        self._deadline = max(self._deadline + CONTROL_DT / self.speed, time.monotonic() - _MOST_LAG)
        self._serve(view, 0.0)
        while (wait := self._deadline - time.monotonic()) > 0.0:
            self._serve(view, wait)
        while self.is_held or (self.is_paused and not self._steps_allowed):
            self._serve(view, _MOST_LAG)
        self._steps_allowed = 0

    def _serve(self, view: View, wait: float) -> None:
        """Carries out the requests that are waiting, or the first to come within ``wait`` seconds."""
        with contextlib.suppress(queue.Empty):
            request = self._requests.get(timeout=wait)
            while True:
                self.refusal = ""
                try:
                    request()
                except UserError as error:
                    self.refusal = str(error)
                self._show(view)
                view.refresh()
                request = self._requests.get_nowait()
