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
from vofa_tasks.viewing.output import check_output, write_clips
from vofa_tasks.workflows.results import print_notes

if TYPE_CHECKING:
    from vofa_tasks.viewing.browser import BrowserView
    from vofa_tasks.viewing.clip import Clip

MAX_VIDEO_STEPS = 15_000


def main(argv: Sequence[str] | None = None) -> int:
    if (status := stock_cli("play", argv)) is not None:
        return status
    parser = task_parser(__doc__)
    parser.add_argument(
        "--checkpoint", action=Once, metavar="FILE", help="a file, or 'latest' (default: the shipped policy)"
    )
    add_scenario_arguments(parser)
    parser.add_argument("--num_envs", type=positive, default=1, help="the browser and the video show the first")
    parser.add_argument(
        "--viz",
        "--visualizer",
        choices=("viser", "kit", "none"),
        default="none",
        help="viser is a browser, kit the Isaac Sim GUI",
    )
    parser.add_argument("--port", type=positive, default=8080, help="for --viz viser, on 127.0.0.1")
    parser.add_argument(
        "--video", nargs="?", type=Path, const=Path("vofa_play.webp"), metavar="FILE", help=".webp, .gif or .usd"
    )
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
    announce_start()
    from vofa_tasks.common.launch import resolve, stage_of
    from vofa_tasks.evaluation.policies import load_policy
    from vofa_tasks.learning import networks
    from vofa_tasks.learning.machine import launcher_args
    from vofa_tasks.workflows.runs import find_checkpoint

    _, agent_cfg = resolve(args.task, args.overrides)
    stage = stage_of(agent_cfg)
    policy = load_policy(find_checkpoint(args.checkpoint or stage.name, agent_cfg.experiment_name), stage.name)
    if args.checkpoint == "latest":
        print(f"Playing {policy.source}", flush=True)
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
    elif args.suite:
        raise UserError(f"{args.task} has no box, so it takes no scenario; play the teacher's or the student's task.")
    launch = launcher_args(args.device) | ({"visualizer": ["kit"]} if args.viz == "kit" else {})

    clips: list[Clip] = []
    with policy.running(cfg, args.task, launch, **extra) as (env, act), contextlib.ExitStack() as stack:
        view = None
        if args.viz == "viser":
            from vofa_tasks.viewing.browser import BrowserView

            view = stack.enter_context(contextlib.closing(BrowserView(env, args.port)))
            print(f"Open {view.url}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            _play(env, act, args, view, clips)
    if args.video:
        for path in write_clips([clip for clip in clips if clip.moments], args.video):
            print(f"Wrote {path}")


def _play(env: Any, act: Any, args: argparse.Namespace, view: BrowserView | None, clips: list[Clip]) -> None:
    from vofa_tasks.viewing.clip import capture, start_clip

    obs, _ = env.reset()
    fresh, deadline, ended = True, time.monotonic(), env.termination_manager
    for step in range(args.steps) if args.steps else itertools.count():
        action = act(obs)
        if fresh:
            clips[:] = [*clips * bool(args.video), start_clip(env, 0)]
            if view:
                view.start(clips[-1])
        if args.video:
            clips[-1].moments.append(capture(env, act, 0))
        if view and step % 2 == 0:
            view.show(capture(env, act, 0))
        seconds = float(env.episode_length_buf[0] + 1) * env.step_dt
        obs, *_ = env.step(action)
        if fresh := bool(ended.dones[0]):
            clips[-1].ending = next(name for name in ended.active_terms if ended.get_term(name)[0]).replace("_", " ")
            print(f"{clips[-1].caption or 'Walk'}: {clips[-1].ending} after {seconds:.1f} s", flush=True)
        if args.real_time or args.viz != "none":
            deadline = max(deadline + env.step_dt, time.monotonic() - 0.2)
            time.sleep(max(deadline - time.monotonic(), 0.0))
