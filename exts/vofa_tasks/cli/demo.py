"""Watch the student push a box and then do a storeroom job: print each outcome and write an animation."""

from __future__ import annotations

import argparse
import itertools
import re
from pathlib import Path
from typing import TYPE_CHECKING

from vofa_sim2real.core.errors import UserError
from vofa_tasks.cli.common import Once, add_scenario_arguments, add_simulation_arguments, announce_start, positive
from vofa_tasks.common.progress import say, tracked
from vofa_tasks.viewing.output import FORMATS, check_output, write_clips
from vofa_tasks.workflows.results import print_notes

if TYPE_CHECKING:
    from vofa_sim2real.core.scenario import Scenario
    from vofa_tasks.evaluation.results import EpisodeResult
    from vofa_tasks.evaluation.walking import Walk
    from vofa_tasks.viewing.playing import Player

MAX_CLIPS = 24
_TOUR = (("directions", "rear"), ("storeroom", "shelf"))
"""The suites and cells that are shown by default."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--policy", action=Once, default="student", help="student, teacher, a checkpoint or a bundle")
    add_scenario_arguments(parser, "controller")
    parser.add_argument("--task", action=Once, help="FILE.py:NAME, for a policy that was trained on a task of your own")
    parser.add_argument("--cell", action="append", metavar="NAME", help="show only this cell; may be repeated")
    parser.add_argument("--episodes", type=positive, help="for each cell (default: enough for three in all)")
    parser.add_argument(
        "--replay", action=Once, metavar="CELL:INDEX", help="only this episode of the evaluation with these arguments"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"{FORMATS} (default: vofa_demo.webp)")
    add_simulation_arguments(parser)
    parser.set_defaults(handler=handle)


def _describe(result: EpisodeResult, cause: str) -> str:
    scene, ending = "", "success" if result.outcome == "success" else f"failure ({cause})"
    if "mass" in result.scene:
        goals = " then ".join(f"({x:.1f}, {y:.1f})" for x, y in result.scene["goals"])
        scene = f"mass {result.scene['mass']:.1f} kg, goal {goals} m: "
    reason = f". {result.job.reason}" if result.job and result.job.reason else ""
    return f"{result.cell} {result.index}: {scene}{ending} after {result.time:.1f} s{reason}"


def _default_output(args: argparse.Namespace) -> Path:
    """A replay is named after its episode, and numbered if that name is taken, as by a replay of another policy."""
    if not args.replay:
        return Path("vofa_demo.webp")
    stem = "vofa_" + re.sub(r"[^\w.-]+", "_", args.replay)[-60:]
    names = itertools.chain([f"{stem}.webp"], (f"{stem}-{number}.webp" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def _episodes(args: argparse.Namespace, player: Player) -> list[tuple[Scenario | Walk, int]]:
    """The cells and indices to show."""
    from vofa_tasks.evaluation.results import check_counts, chosen

    if player.stage == "student" and not (args.suite or args.cell or args.episodes or args.replay or args.task):
        return [(chosen(player.cells(suite), [name])[0], 0) for suite, name in _TOUR]
    cells = chosen(player.cells(args.suite or player.default_suite), args.cell)
    count = args.episodes or -(-3 // len(cells))
    check_counts(count, args.seed)
    if args.replay:
        name, _, index = args.replay.rpartition(":")
        if not index.isdecimal() or int(index) >= count:
            raise UserError(
                f"--replay takes CELL:INDEX with an index below --episodes, {count}; copy it from a report."
            )
        return [(chosen(cells, [name])[0], int(index))]
    if count * len(cells) > MAX_CLIPS:
        raise UserError(f"That is {count * len(cells)} episodes and an animation holds {MAX_CLIPS}; use vofa evaluate.")
    return list(itertools.product(cells, range(count)))


def handle(args: argparse.Namespace) -> None:
    out = args.out or _default_output(args)
    check_output(out)
    announce_start()
    from vofa_tasks.evaluation.diagnosis import diagnose
    from vofa_tasks.viewing.playing import Film, Player

    player, film = Player(args.policy, args.task, args.overrides, args.device), Film()
    episodes = _episodes(args, player)
    backends = dict.fromkeys(player.backend(cell) for cell, _ in episodes)
    say(f"The {player.stage}, on {' and '.join(backends)}")
    for name, cell in {cell.name: cell for cell, _ in episodes}.items():
        print_notes(name, player.notes(cell))
    for cell, index in tracked(episodes, "Simulating"):
        result = player.run(cell, args.seed, index, film)
        film.clips[-1].ending = diagnose(result)
        say(_describe(result, film.clips[-1].ending))
    for path in write_clips(film.clips, out):
        print(f"Wrote {path}")
