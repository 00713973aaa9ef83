"""Watch the student push boxes: print each outcome and write an animation."""

from __future__ import annotations

import argparse
import itertools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vofa_sim2real.core.errors import UserError
from vofa_tasks import suites
from vofa_tasks.cli.common import Once, add_scenario_arguments, add_simulation_arguments, announce_start, positive
from vofa_tasks.viewing.output import check_output, write_clips
from vofa_tasks.workflows.results import print_notes

if TYPE_CHECKING:
    from vofa_tasks.evaluation.results import EpisodeResult
    from vofa_tasks.viewing.clip import Clip

MAX_CLIPS = 24


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", action=Once, default="student", help="student, teacher or a checkpoint")
    add_scenario_arguments(parser)
    parser.add_argument("--episodes", type=positive, help="for each cell (default: enough for three in all)")
    parser.add_argument(
        "--replay", action=Once, metavar="CELL:INDEX", help="only this episode of the evaluation with these arguments"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".webp, .gif, or .usd for Isaac Sim (default: vofa_demo.webp)"
    )
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)


def _describe(result: EpisodeResult) -> str:
    goals = " then ".join(f"({x:.1f}, {y:.1f})" for x, y in result.scene["goals"])
    ending = "success" if result.outcome == "success" else f"failure ({result.cause})"
    scene = f"mass {result.scene['mass']:.1f} kg, goal {goals} m"
    return f"{result.cell} {result.index}: {scene}: {ending} after {result.time:.1f} s"


def _default_output(args: argparse.Namespace) -> Path:
    """A replay is named after its episode, and numbered if that name is taken, as by a replay of another policy."""
    if not args.replay:
        return Path("vofa_demo.webp")
    stem = "vofa_" + re.sub(r"[^\w.-]+", "_", args.replay)[-60:]
    names = itertools.chain([f"{stem}.webp"], (f"{stem}-{number}.webp" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def handle(args: argparse.Namespace) -> None:
    out = args.out or _default_output(args)
    check_output(out)
    scenarios, only = suites.load(args.suite or "directions"), None
    announce_start()
    from vofa_tasks.evaluation.evaluate import check_counts, chosen
    from vofa_tasks.evaluation.policies import load_policy
    from vofa_tasks.learning.machine import launcher_args, one_torch_thread

    count = args.episodes or -(-3 // len(scenarios))
    check_counts(count, args.seed)
    if args.replay:
        name, _, index = args.replay.rpartition(":")
        if not index.isdecimal() or int(index) >= count:
            raise UserError(
                f"--replay takes CELL:INDEX with an index below --episodes, {count}; copy it from a report."
            )
        scenarios, only = chosen(scenarios, [name]), int(index)
    elif count * len(scenarios) > MAX_CLIPS:
        raise UserError(
            f"That is {count * len(scenarios)} episodes and an animation holds {MAX_CLIPS}; use vofa evaluate."
        )
    policy = load_policy(args.policy)
    if policy.stage == "controller":
        raise UserError("A controller does not push boxes; give a teacher or a student.")

    from vofa_tasks.evaluation.pushing import run_cell
    from vofa_tasks.physics.presets import backend_name
    from vofa_tasks.viewing.clip import capture, start_clip

    print(f"The {policy.stage}, on {backend_name(policy.env_cfg(args.overrides).sim.physics)}", flush=True)
    clips: list[Clip] = []
    filming: dict[int, Clip] = {}

    def film(env: Any, actor: Any, running: Any) -> None:
        for i in running.nonzero()[:, 0].tolist():
            if i not in filming:
                filming[i] = start_clip(env, i)
            filming[i].moments.append(capture(env, actor, i))

    options = {"overrides": args.overrides, "launcher_args": launcher_args(args.device), "watch": film}
    for scenario in scenarios:
        print_notes(scenario.name, policy.outside(scenario))
        with one_torch_thread():
            results = run_cell(policy, scenario, count, args.seed, only, **options)
        for result, i in zip(results, sorted(filming), strict=True):
            print(_describe(result), flush=True)
            clips.append(filming.pop(i))
            clips[-1].ending = result.cause
    for path in write_clips(clips, out):
        print(f"Wrote {path}")
