"""Play a policy: the shipped one of a task, or a checkpoint."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import itertools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.errors import UserError
from vofa_tasks import suites
from vofa_tasks.cli.common import (
    Once,
    add_scenario_arguments,
    add_simulation_arguments,
    announce_start,
    positive,
    run,
    stock_cli,
    task_parser,
)
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.viewing.output import FORMATS, MAX_VIDEO_STEPS, check_output, write_clips
from vofa_tasks.workflows.results import print_notes

if TYPE_CHECKING:
    from vofa_tasks.evaluation.policies import Policy
    from vofa_tasks.viewing.playing import Film

_MOST_LAG = 0.2
"""Seconds behind real time that are made up for."""


def main(argv: Sequence[str] | None = None) -> int:
    if (status := stock_cli("play", argv)) is not None:
        return status
    parser = task_parser(__doc__)
    parser.add_argument(
        "--checkpoint",
        action=Once,
        metavar="FILE",
        help="a file, 'latest', or for viser a bundle (default: the shipped policy)",
    )
    add_scenario_arguments(parser)
    parser.add_argument("--num_envs", type=positive, default=1, help="the video shows the first; viser runs one")
    parser.add_argument(
        "--viz",
        "--visualizer",
        choices=("viser", "kit", "none"),
        default="none",
        help="viser is a browser, kit the Isaac Sim GUI",
    )
    parser.add_argument("--port", type=positive, default=8080, help="for --viz viser, on 127.0.0.1")
    parser.add_argument("--video", nargs="?", type=Path, const=Path("vofa_play.webp"), metavar="FILE", help=FORMATS)
    parser.add_argument(
        "--steps",
        "--video_length",
        type=positive,
        help="stop after this many (default: 750 with --video, else at Ctrl-C)",
    )
    parser.add_argument("--real-time", action="store_true", help="keep to real time, as --viz always does")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)
    return run(parser, argv)


def handle(args: argparse.Namespace) -> None:
    if args.video:
        check_output(args.video)
        args.steps = args.steps or 750
        if args.steps > MAX_VIDEO_STEPS:
            raise UserError(f"A video holds at most {MAX_VIDEO_STEPS} steps; give fewer with --steps.")
    if args.viz == "kit" and importlib.util.find_spec("isaacsim") is None:
        raise UserError("--viz kit needs Isaac Sim and an RTX card: install the extra 'isaacsim', or use --viz viser.")
    is_bundle = bool(args.checkpoint) and args.checkpoint not in STAGES and Path(args.checkpoint).is_dir()
    if is_bundle and args.viz != "viser":
        raise UserError(f"{args.checkpoint} is a folder. To play a bundle, add --viz viser, or use vofa demo --policy.")
    announce_start()
    from vofa_tasks.viewing.playing import Film

    film = Film()
    if args.viz == "viser":
        _serve(args.checkpoint if is_bundle else _load(args).source, args, film)
    else:
        _run_task(_load(args), args, film)
    if args.video and film.clips:
        for path in write_clips(film.clips, args.video):
            print(f"Wrote {path}")


def _load(args: argparse.Namespace) -> Policy:
    from vofa_tasks.common.launch import resolve, stage_of
    from vofa_tasks.evaluation.policies import load_policy
    from vofa_tasks.workflows.runs import find_checkpoint

    _, agent_cfg = resolve(args.task, args.overrides)
    stage = stage_of(agent_cfg)
    if args.suite and not stage.parent:
        raise UserError(f"{args.task} has no box, so it takes no scenario; play the teacher's or the student's task.")
    policy = load_policy(find_checkpoint(args.checkpoint or stage.name, agent_cfg.experiment_name), stage.name)
    if args.checkpoint == "latest":
        print(f"Playing {policy.source}", flush=True)
    return policy


def _serve(source: str, args: argparse.Namespace, film: Film) -> None:
    from vofa_tasks.viewing.browser import BrowserView
    from vofa_tasks.viewing.playing import Player
    from vofa_tasks.viewing.session import Session

    is_stock = any(stage.task == args.task for stage in STAGES.values())
    player = Player(source, None if is_stock else args.task, args.overrides, args.device)
    physics = [token for token in args.overrides if token.startswith("physics=")]

    def load(name: str) -> Player:
        """The task and overrides of the command line are for its own policy."""
        if name == source:
            return player
        return Player(name) if name not in STAGES and Path(name).is_dir() else Player(name, None, physics, args.device)

    session = Session(player, args.suite or player.default_suite, args.seed)
    print_notes(session.cell.name, player.notes(session.cell))
    with contextlib.closing(BrowserView(session, args.port, load)) as view, contextlib.suppress(KeyboardInterrupt):
        print(f"Open {view.url}", flush=True)
        session.run(view, args.steps, film if args.video else None)


def _run_task(policy: Policy, args: argparse.Namespace, film: Film) -> None:
    from vofa_tasks.learning import networks
    from vofa_tasks.learning.machine import launcher_args

    stage = STAGES[policy.stage]
    cfg = policy.env_cfg(args.overrides, args.task)
    cfg.scene.num_envs, cfg.seed = args.num_envs, args.seed
    extra = {}
    if stage.parent:
        cfg.scenario = str(args.suite.resolve()) if isinstance(args.suite, Path) else args.suite or "directions"
        cfg.commands.goal.debug_vis |= args.viz == "kit"
        for scenario in suites.load(cfg.scenario):
            print_notes(scenario.name, policy.outside(scenario))
            if stage.name == "student" and scenario.sensors.goal_source == "odometry":
                extra["odometer"] = networks.odometer(policy.checkpoint)
    launch = launcher_args(args.device) | ({"visualizer": ["kit"]} if args.viz == "kit" else {})

    with policy.running(cfg, args.task, launch, **extra) as (env, act), contextlib.suppress(KeyboardInterrupt):
        _play(env, act, args, film)


def _play(env: Any, act: Any, args: argparse.Namespace, film: Film) -> None:
    from vofa_tasks.viewing.playing import take_of

    obs, _ = env.reset()
    take, deadline, ended = None, time.monotonic(), env.termination_manager
    for _ in range(args.steps) if args.steps else itertools.count():
        action, take = act(obs), take or take_of(env, 0, act)
        if args.video:
            film(take)
        seconds = float(env.episode_length_buf[0] + 1) * env.step_dt
        obs, *_ = env.step(action)
        if ended.dones[0]:
            clip, take = take.clip, None
            clip.ending = next(name for name in ended.active_terms if ended.get_term(name)[0]).replace("_", " ")
            print(f"{clip.caption or 'Walk'}: {clip.ending} after {seconds:.1f} s", flush=True)
        if args.real_time or args.viz != "none":
            deadline = max(deadline + env.step_dt, time.monotonic() - _MOST_LAG)
            time.sleep(max(deadline - time.monotonic(), 0.0))
