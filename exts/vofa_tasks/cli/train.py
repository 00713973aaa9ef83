"""Train one stage: VOFA-FALCON-v0, VOFA-Teacher-v0, VOFA-Student-v0, or a task of your own built on one."""

from __future__ import annotations

import argparse
import datetime
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from vofa_sim2real.core.errors import UserError
from vofa_tasks.cli.common import add_simulation_arguments, positive, run, stock_cli, task_parser
from vofa_tasks.learning.stages import STAGES

LOGS = Path("logs", "rsl_rl")
_SCRIPT = "./isaaclab.sh -p scripts/rsl_rl/train.py"


def main(argv: Sequence[str] | None = None) -> int:
    if (status := stock_cli("train", argv)) is not None:
        return status
    parser = task_parser(__doc__)
    parser.add_argument("--controller", metavar="FILE", help="the controller to train on (default: the shipped one)")
    parser.add_argument("--teacher", metavar="FILE", help="the teacher to learn from (default: the shipped one)")
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="what to train on, in place of the built-in mix")
    parser.add_argument("--checkpoint", metavar="FILE", help="resume from this file, or from 'latest'")
    parser.add_argument("--num_envs", type=positive)
    parser.add_argument(
        "--max_iterations", type=positive, help="how many more to run (default: the rest of the recipe)"
    )
    parser.add_argument("--experiment_name", help="the folder under logs/rsl_rl (default: the stage)")
    parser.add_argument("--run_name", help="added to the name of this run's folder")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)
    return run(parser, argv)


def find_checkpoint(name: str, experiment: str) -> str:
    """``name``, unless it is ``latest``, which is the experiment's newest checkpoint."""
    if name != "latest":
        return name
    found = list((LOGS / experiment).glob("*/model_*.pt"))
    if not found:
        raise UserError(f"There is no checkpoint under {LOGS / experiment} yet; give --checkpoint a file.")
    return str(max(found, key=lambda path: path.stat().st_mtime_ns))


def _require_same_controller(given: object, trained: object, overrides: Sequence[str]) -> None:
    """A resumed controller keeps what it was trained with, so an override to anything else would be ignored."""
    import numpy as np

    for name, value in vars(trained).items():
        overridden = any(token.startswith(f"env.controller.{name}=") for token in overrides)
        if overridden and not np.array_equal(getattr(given, name), value):
            raise UserError(
                f"This controller was trained with env.controller.{name}={value}, which a resumed run must keep; "
                "leave out the override, or start a new run."
            )


def handle(args: argparse.Namespace) -> int:
    from isaaclab_rl.entrypoints.common import write_run_manifest

    from vofa_sim2real.core.files import prepare_folder
    from vofa_tasks.common.launch import resolve, stage_of
    from vofa_tasks.evaluation.evaluate import launcher_args
    from vofa_tasks.learning import checkpoint as checkpoints
    from vofa_tasks.learning import networks
    from vofa_tasks.workflows.training import train

    env_cfg, agent_cfg = resolve(args.task, args.overrides)
    stage = stage_of(agent_cfg)
    agent_cfg.experiment_name = args.experiment_name or agent_cfg.experiment_name
    if not any(token.startswith("agent.seed=") for token in args.overrides):
        agent_cfg.seed = args.seed
    env_cfg.scene.num_envs = args.num_envs or env_cfg.scene.num_envs
    start = None
    if args.checkpoint:
        source = find_checkpoint(args.checkpoint, agent_cfg.experiment_name)
        start = checkpoints.load(source, stage.name)
        if stage.parent:
            setattr(env_cfg, stage.parent, source)
            if not any(token.startswith("env.scenario=") for token in args.overrides):
                env_cfg.scenario = start["record"]["scenario"]
        else:
            _require_same_controller(env_cfg.controller, networks.controller_spec(start), args.overrides)
    for name in ("controller", "teacher", "scenario"):
        if (value := getattr(args, name)) is not None:
            if stage.parent is None or not hasattr(env_cfg, name):
                raise UserError(f"{args.task} takes no --{name}; to resume a run, give --checkpoint.")
            setattr(env_cfg, name, str(Path(value).resolve()) if name == "scenario" else value)
    # Whatever is wrong with the earlier stages or the scenario shows before a run's folder is made.
    env_cfg.record()
    for parent in env_cfg.parents().values():
        if start is not None:
            checkpoints.require_parent(start, parent)

    stamp = datetime.datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    folder = LOGS / agent_cfg.experiment_name / "_".join(filter(None, (stamp, args.run_name or agent_cfg.run_name)))
    prepare_folder(folder)
    write_run_manifest(str(folder), library="rsl_rl", task=args.task, metadata={"agent": "rsl_rl_cfg_entry_point"})
    print(f"Logging to {folder}", flush=True)
    options = {"start": start, "iterations": args.max_iterations, "launcher_args": launcher_args(args.device)}
    path, finished = train(args.task, env_cfg, agent_cfg, folder, **options)

    print(f"Checkpoint: {path}")
    following = next((later for later in STAGES.values() if later.parent == stage.name), None)
    if not finished:
        print(f"Resume: {_SCRIPT} {shlex.join(['--task', args.task, '--checkpoint', str(path), *args.overrides])}")
    elif following:
        print(f"Next: {_SCRIPT} --task {following.task} --{stage.name} {shlex.quote(str(path))}")
    else:
        print(f"Next: vofa evaluate --policy {shlex.quote(str(path))}")
    sys.stdout.flush()
    return 0 if finished else 130
