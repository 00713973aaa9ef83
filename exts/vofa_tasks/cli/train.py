"""Train one stage: VOFA-FALCON-v0, VOFA-Teacher-v0, VOFA-Student-v0, or a task of your own built on one."""

from __future__ import annotations

import argparse
import importlib.util
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vofa_sim2real.core.errors import UserError
from vofa_tasks.cli.common import Once, add_simulation_arguments, announce_start, positive, run, stock_cli, task_parser
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.viewing.output import MAX_VIDEO_STEPS

if TYPE_CHECKING:
    from vofa_tasks.workflows.training import Run

_PYTHON = ("./isaaclab.sh", "-p")
_TRAIN, _PLAY = (*_PYTHON, "scripts/rsl_rl/train.py"), (*_PYTHON, "scripts/rsl_rl/play.py")


def main(argv: Sequence[str] | None = None) -> int:
    if (status := stock_cli("train", argv)) is not None:
        return status
    parser = task_parser(__doc__)
    parser.add_argument(
        "--controller", action=Once, metavar="FILE", help="the controller to train on (default: the shipped one)"
    )
    parser.add_argument(
        "--teacher", action=Once, metavar="FILE", help="the teacher to learn from (default: the shipped one)"
    )
    parser.add_argument(
        "--scenario", action=Once, type=Path, metavar="FILE", help="what to train on, in place of the built-in mix"
    )
    parser.add_argument(
        "--checkpoint", action=Once, metavar="FILE", help="resume this file, or 'latest', with its settings"
    )
    parser.add_argument("--num_envs", type=positive, help="in all, shared between the cores")
    parser.add_argument(
        "--max_iterations", type=positive, help="how many more to run (default: the rest of the recipe)"
    )
    parser.add_argument("--experiment_name", help="the folder under logs/rsl_rl (default: the stage)")
    parser.add_argument("--run_name", help="added to the name of this run's folder")
    parser.add_argument("--logger", choices=("tensorboard", "wandb", "neptune"), help="default: tensorboard")
    parser.add_argument("--log_project_name", help="the project, for wandb or neptune")
    parser.add_argument("--video", action="store_true", help="film the first environment, into the run's videos/train")
    parser.add_argument("--video_length", type=positive, default=200, help="steps in each video (default: 200)")
    parser.add_argument("--video_interval", type=positive, default=2000, help="steps between videos (default: 2000)")
    parser.add_argument("--viz", "--visualizer", default="none", help=argparse.SUPPRESS)
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle, seed=None)
    return run(parser, argv)


def handle(args: argparse.Namespace) -> int:
    if args.viz != "none":
        play = shlex.join([*_PLAY, "--task", args.task, "--checkpoint", "latest"])
        raise UserError(f"Training has no live view. Add --video, or run this beside it: {play} --viz viser")
    if args.video_length > MAX_VIDEO_STEPS:
        raise UserError(f"A video holds at most {MAX_VIDEO_STEPS} steps; give a smaller --video_length.")
    if args.logger and importlib.util.find_spec(args.logger) is None:
        raise UserError(f"--logger {args.logger} needs the package '{args.logger}'; install it, or leave the flag out.")
    announce_start()
    from vofa_tasks.viewing.training import VideoSchedule
    from vofa_tasks.workflows.runs import prepare_run
    from vofa_tasks.workflows.settings import NUM_ENVS, SEED, parse_overrides
    from vofa_tasks.workflows.training import train

    flags = {
        SEED: 0 if args.seed is None and not args.checkpoint else args.seed,
        NUM_ENVS: args.num_envs,
        "env.controller": args.controller,
        "env.teacher": args.teacher,
        "env.scenario": args.scenario and args.scenario.resolve(),
        "agent.logger": args.logger,
        "agent.wandb_project": args.log_project_name,
        "agent.neptune_project": args.log_project_name,
    }
    overrides = {name: str(value) for name, value in flags.items() if value is not None}
    overrides |= parse_overrides(args.overrides)
    planned, folder = prepare_run(
        args.task, overrides, args.checkpoint, args.device, args.experiment_name, args.run_name
    )
    print(f"Logging to {folder}", flush=True)
    if args.video:
        planned = replace(planned, video=VideoSchedule(args.video_length, args.video_interval))
    path, finished = train(planned, folder, args.max_iterations)
    print(f"Checkpoint: {path}")
    if finished:
        print(f"Next: {shlex.join(_next_command(planned, path))}")
    else:
        print(f"Resume: {shlex.join([*_TRAIN, '--task', _task_for_any_script(args.task), '--checkpoint', str(path)])}")
    return 0 if finished else 130


def _task_for_any_script(task: str) -> str:
    """A task that the user's own script registers is found elsewhere as ``FILE:TASK``."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    stock = any(stage.task == task for stage in STAGES.values())
    return task if stock or ":" in task or script is None else f"{script}:{task}"


def _next_command(planned: Run, path: Path) -> list[str]:
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.workflows.runs import fits_stock_tasks

    evaluate, stage = ["vofa", "evaluate", "--policy", str(path)], STAGES[checkpoints.load(path)["stage"]]
    if not fits_stock_tasks(path):
        return [*evaluate, "--task", _task_for_any_script(planned.settings.task)]
    if stage.child is None:
        return evaluate
    shared = [token for token in planned.settings.tokens if token.startswith(("presets=", "physics="))]
    if scenario := planned.inputs.get("scenario"):
        shared.append(f"env.scenario={scenario}")
    return [*_TRAIN, "--task", stage.child.task, f"--{stage.name}", str(path), *shared]
