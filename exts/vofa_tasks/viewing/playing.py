"""Runs one episode at a time for someone to watch, in the simulator and with the judge that ``vofa evaluate`` uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.episode import Episode, draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import Array
from vofa_sim2real.core.robot import RobotSpec
from vofa_sim2real.core.scenario import Scenario, outside
from vofa_sim2real.sim.referee import Referee
from vofa_sim2real.viewing import filming
from vofa_sim2real.viewing.clip import Clip, Moment
from vofa_tasks import suites
from vofa_tasks.evaluation import plain
from vofa_tasks.evaluation.results import EpisodeResult
from vofa_tasks.learning.stages import STAGES

if TYPE_CHECKING:
    from vofa_tasks.evaluation.policies import Policy
    from vofa_tasks.evaluation.walking import Walk


@dataclass
class Take:
    """An episode that is running, and what can be done to it between two steps."""

    clip: Clip
    capture: Callable[[], Moment]
    shove: Callable[[float], None] | None = None
    """Kicks the first box across its line to the goal, at a speed in m/s that is positive to the left."""
    move_goal: Callable[[Array], None] | None = None
    """Only a push's goal can move: a job is fixed when the pilot starts."""


Watcher = Callable[[Take], None]
"""Called after each control step, with the same take throughout an episode."""


class Player:
    """``source`` is a stage's name, a checkpoint or a bundle. A bundle needs neither Isaac Lab nor torch."""

    def __init__(
        self, source: str, task: str | None = None, overrides: Sequence[str] = (), device: str | None = None
    ) -> None:
        self.source, self._overrides, self._device = source, overrides, device
        self.policy: Policy | None = None
        if source not in STAGES and Path(source).is_dir():
            self.bundle = load_bundle(source)
        else:
            from vofa_tasks.evaluation.policies import load_policy

            self.policy = load_policy(source, task=task)
        self.stage = self.policy.stage if self.policy else "student"
        self.default_suite = "controller" if self.stage == "controller" else "directions"
        if self.policy is None and (task or device not in (None, "cpu") or set(overrides) - {"physics=mujoco_cpu"}):
            raise UserError("A bundle runs in plain MuJoCo. Leave out a task of your own, --device and overrides.")

    @cached_property
    def bundle(self) -> Bundle:
        from vofa_tasks.evaluation.evaluate import exported

        assert self.policy is not None
        with exported(self.policy) as bundle:
            return bundle

    @cached_property
    def _robot(self) -> RobotSpec:
        if self.policy is None:
            return self.bundle.manifest.robot
        from vofa_tasks.learning import networks

        return self.policy.env_cfg(self._overrides).robot_spec(networks.controller_spec(self.policy.checkpoint))

    def cells(self, suite: str | Path) -> Sequence[Scenario | Walk]:
        if suite != "controller":
            if self.stage == "controller":
                raise UserError("A controller does not push boxes; give a teacher or a student.")
            return suites.load(suite)
        if self.policy is None:
            raise UserError("A bundle runs on pushing scenarios; for the suite 'controller', give a checkpoint.")
        from vofa_tasks.evaluation.walking import WALKS

        return WALKS

    def notes(self, cell: Scenario | Walk) -> list[str]:
        """The ways in which a cell lies outside the policy's training."""
        if not isinstance(cell, Scenario):
            return []
        return self.policy.outside(cell) if self.policy else outside(cell, self.bundle.trained_on, self._robot)

    def is_plain(self, scenario: Scenario, is_job: bool = False) -> bool:
        """Whether it runs in plain MuJoCo. Raises :class:`UserError` if it must and cannot."""
        is_plain = self.policy is None or is_job or plain.is_needed(scenario)
        if is_plain and self.stage != "student":
            raise UserError(f"Only a student can do a job, or walk on a soft or uneven floor, as in '{scenario.name}'.")
        return is_plain

    def backend(self, cell: Scenario | Walk) -> str:
        if isinstance(cell, Scenario) and self.is_plain(cell):
            return plain.BACKEND
        from vofa_tasks.physics.presets import backend_name

        assert self.policy is not None
        return backend_name(self.policy.env_cfg(self._overrides).sim.physics)

    def draw(self, scenario: Scenario, seed: int, index: int) -> tuple[Episode, np.random.Generator]:
        """An episode of an evaluation, and the generator of its noise."""
        rng = episode_rng(seed, scenario.name, index)
        return draw(scenario, rng, self.bundle.manifest.robot if self.is_plain(scenario) else self._robot), rng

    def run(
        self,
        cell: Scenario | Walk,
        seed: int,
        index: int,
        watch: Watcher,
        layout: Episode | None = None,
        with_pilot: bool = False,
    ) -> EpisodeResult:
        """Episode ``index`` as an evaluation runs it; or ``layout`` in its place, and as a job if ``with_pilot``."""
        if not isinstance(cell, Scenario) or not self.is_plain(cell, with_pilot):
            return self._run_in_isaac_lab(cell, seed, index, watch, layout)
        episode, rng = self.draw(cell, seed, index)
        episode, is_job, takes = layout or episode, with_pilot or cell.is_job, list[Take]()

        def on_step(world: Any, lead: Any) -> None:
            if not takes:
                take = Take(Clip.of(episode, is_job), partial(filming.capture, world, lead))
                if world.boxes:
                    take.shove = lambda speed: world.shove(speed, take.capture().goals[0, :2])
                take.move_goal = lead.move_goal if isinstance(lead, Referee) else None
                takes.append(take)
            watch(takes[0])

        return (plain.job if is_job else plain.push)(self.bundle, episode, rng, cell.name, index, on_step)

    def _run_in_isaac_lab(
        self, cell: Scenario | Walk, seed: int, index: int, watch: Watcher, layout: Episode | None
    ) -> EpisodeResult:
        from vofa_tasks.evaluation import pushing, walking
        from vofa_tasks.evaluation.results import describe
        from vofa_tasks.learning.machine import launcher_args, one_torch_thread

        takes: list[Take] = []

        def on_step(env: Any, actor: Any, running: Any) -> None:
            if not takes:
                takes.append(take_of(env, int(running.nonzero()[0]), actor))
            watch(takes[0])

        assert self.policy is not None
        options: Any = {"overrides": self._overrides, "launcher_args": launcher_args(self._device), "watch": on_step}
        with one_torch_thread():
            if not isinstance(cell, Scenario):
                controller = self.policy if self.stage == "controller" else self.policy.ancestor("controller")
                return walking.run_walk(controller, cell, index + 1, seed, only=index, **options)[0]
            if layout is None:
                return pushing.run_cell(self.policy, cell, index + 1, seed, only=index, **options)[0]
            verdict = pushing.run_batch(self.policy, [layout], seed, **options)[0]
            return EpisodeResult(cell.name, index, scene=describe(layout), **verdict)


def take_of(env: Any, index: int, actor: Any) -> Take:
    """The episode that one of Isaac Lab's environments is in."""
    from vofa_tasks.evaluation.filming import capture, start_clip
    from vofa_tasks.push.mdp.events import kick_box

    take, origin = Take(start_clip(env, index), partial(capture, env, index, actor)), env.scene.env_origins[index, :2]
    if hasattr(env, "episodes"):
        take.shove = lambda speed: kick_box(env, origin.new_tensor(speed * (np.arange(env.num_envs) == index)))
        take.move_goal = lambda place: env.goal.move(index, origin + origin.new_tensor(place))
    return take


class Film:
    """A watcher that keeps every moment, in a clip for each episode."""

    def __init__(self) -> None:
        self.clips: list[Clip] = []

    def __call__(self, take: Take) -> None:
        if not self.clips or self.clips[-1] is not take.clip:
            self.clips.append(take.clip)
        moments, moment = take.clip.moments, take.capture()
        # A frame lasts several steps, and copies of it would be most of a clip's memory.
        if moments and moment.depth is not None and np.array_equal(moment.depth, np.asarray(moments[-1].depth)):
            moment.depth = moments[-1].depth
        moments.append(moment)
