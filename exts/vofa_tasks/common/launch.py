"""From a task's name and the user's overrides to a running environment."""

from __future__ import annotations

import contextlib
import difflib
import functools
import importlib
import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import warp as wp
from isaaclab.app import launch_simulation
from isaaclab.cli import load_external_tasks
from isaaclab.utils import has_kit
from isaaclab_tasks.utils import resolve_task_config
from rsl_rl.utils import resolve_callable

import vofa_tasks.registry  # noqa: F401
from vofa_sim2real.core.errors import UserError
from vofa_tasks.common import kit
from vofa_tasks.learning import machine
from vofa_tasks.learning.stages import STAGES, Stage
from vofa_tasks.physics.presets import backend_name, is_physx

if TYPE_CHECKING:
    from vofa_tasks.common.env import VofaEnv

_SELECTORS = ("presets=", "physics=", "renderer=")
# Nothing differentiates the physics, and Warp compiles its kernels much sooner without their gradients.
wp.config.enable_backward = False


def _check_override(roots: Mapping[str, Any], override: str) -> None:
    """Isaac Lab would create a misspelt field and train on without it."""
    path, equals, value = override.partition("=")
    if not equals:
        raise UserError(f"Unknown argument '{override}'; see --help. Overrides look like env.a.b=value.")
    node: Any = roots
    for name in path.split("."):
        fields = node if isinstance(node, Mapping) else getattr(node, "__dict__", {})
        if name not in fields:
            nearest = difflib.get_close_matches(name, list(fields), 1)
            cure = f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(fields) or 'none'}."
            raise UserError(f"The override '{path}' names '{name}', which does not exist; {cure}")
        node = fields[name]
    if type(node) in (int, float) and not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        raise UserError(f"The override '{path}' expects a number such as {node}, not '{value}'.")


def _registered(task: str) -> str:
    """A task's name in Gymnasium's registry. ``FILE.py:NAME`` first imports the file that registers it."""
    load_external_tasks()
    source, _, task = task.rpartition(":")
    if source and task not in gym.registry:
        path = Path(source).resolve()
        if path.suffix != ".py" or not path.is_file():
            raise UserError(f"There is no Python file {source}; give the task as FILE.py:NAME.")
        sys.path.insert(0, str(path.parent))
        importlib.import_module(path.stem)
    if task not in gym.registry:
        ours = [name for name, spec in gym.registry.items() if str(spec.entry_point).startswith("vofa_tasks.")]
        raise UserError(
            f"There is no task '{task}'; choose from {', '.join(ours)}, or give one of your own as FILE.py:NAME. "
            "Importing the file must register it."
        )
    return task


def resolve(task: str, overrides: Sequence[str] = (), play: bool = False) -> tuple[Any, Any]:
    """A task's environment and rsl_rl configs, with presets chosen and ``env.…`` and ``agent.…`` overrides applied."""
    task = _registered(task)

    def resolved(tokens: Sequence[str]) -> tuple[Any, Any]:
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                return resolve_task_config(task, "rsl_rl_cfg_entry_point", play_mode=play, overrides=tokens)
        except ValueError as error:
            raise UserError(str(error)) from error

    env_cfg, agent_cfg = resolved([token for token in overrides if token.startswith(_SELECTORS)])
    fields = [token for token in overrides if not token.startswith(_SELECTORS)]
    for token in fields:
        _check_override({"env": env_cfg, "agent": agent_cfg}, token)
    return resolved(overrides) if fields else (env_cfg, agent_cfg)


def stage_of(agent_cfg: Any) -> Stage:
    """The stage that a task trains, which for a user's own task is that of the learner that it names."""
    stage = getattr(resolve_callable(agent_cfg.algorithm.class_name), "stage", None)
    if stage not in STAGES:
        raise UserError("This task does not use one of VOFA's learners; run it with Isaac Lab's own train or play.")
    return STAGES[stage]


@functools.cache
def _explain_unused_card() -> None:
    if reason := machine.why_card_is_unused():
        print(f"Note: this runs on the CPU, because {reason}.", file=sys.stderr)


@contextlib.contextmanager
def open_env(
    task: str, cfg: Any, launcher_args: dict[str, Any] | None = None, quiet: bool = False, **kwargs: Any
) -> Iterator[VofaEnv]:
    """Start the simulator and build the environment, without Isaac Lab's pages of tables."""
    args = dict(launcher_args or {})
    failure = None
    if args.get("device_explicit"):
        # Only the launch that starts Kit sets the device.
        cfg.sim.device = args["device"]
    else:
        _explain_unused_card()
    if is_physx(cfg.sim.physics) and not machine.has_isaac_sim():
        raise UserError("physics=isaacsim_physx needs Isaac Sim and an RTX card; install the extra 'isaacsim'.")
    with contextlib.ExitStack() as launch:
        had_kit = has_kit()
        launch.enter_context(launch_simulation(cfg, args))
        if has_kit() and not had_kit:
            kit.LAUNCH.enter_context(launch.pop_all())
        # Raised inside this block, an error would be printed with its traceback.
        try:
            if not quiet:
                print(
                    f"Physics: {backend_name(cfg.sim.physics)} on {cfg.sim.device}, {cfg.scene.num_envs} environments"
                )
            with _silence():
                env: Any = gym.make(_registered(task), cfg=cfg, **kwargs).unwrapped
            with contextlib.closing(env):
                yield env
        except UserError as error:
            failure = error
    if failure is not None:
        raise failure


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
