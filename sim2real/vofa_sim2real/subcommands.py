"""What each ``vofa-robot`` subcommand does with its arguments. Each imports only what it needs, and returns success."""

from __future__ import annotations

import logging
from argparse import Namespace
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from .core.episode import draw, episode_rng
from .core.errors import UserError
from .core.scenario import Scenario, load_scenarios, outside
from .core.schema import explain

if TYPE_CHECKING:
    from .bridge.app import PoseKind
    from .bridge.tasks import Goals

log = logging.getLogger(__name__)


def _with_goals(scenario: Scenario, goals: list[list[float]]) -> Scenario:
    try:
        return scenario.model_copy(update={"goals": Scenario.model_validate({"goals": goals}).goals})
    except ValidationError as error:
        raise UserError(f"--goal is not valid:\n{explain(error)}") from None


def _goals(args: Namespace, points: Any, frame: Any, box_is_tracked: bool) -> Goals:
    from .bridge.tasks import Goals

    if args.arrival == "tracked" and not box_is_tracked:
        cure = "--mocap and --box-id" if args.command == "run" else "--pose mocap"
        raise UserError(f"--arrival tracked needs the box's position from motion capture. Add {cure}.")
    return Goals(points, frame, args.arrival or ("tracked" if box_is_tracked else "estimate"), args.time_limit)


def _check_run_arguments(args: Namespace) -> None:
    if args.walk and (args.goal or args.mocap):
        raise UserError("--walk follows the operator, not goals. Leave out --goal and --mocap, or --walk.")
    if not (args.walk or args.goal):
        raise UserError("Say where the box should go with --goal X Y, or steer the robot yourself with --walk.")
    if args.goal:
        _with_goals(Scenario(), args.goal)
    if args.mocap and args.pose not in (None, "mocap"):
        raise UserError(f"--mocap and --pose {args.pose} both say what tracks the robot. Give one of them.")
    if not args.mocap and (args.pose == "mocap" or args.goal_frame == "room" or args.box_id is not None):
        raise UserError("--pose mocap, --goal-frame room and --box-id need motion capture. Add --mocap HOST.")
    if args.box_id == args.robot_id:
        raise UserError("--box-id and --robot-id are the same. Give each rigid body its own streaming ID.")


def run(args: Namespace) -> bool:
    _check_run_arguments(args)
    from .bridge.app import Settings, open_bridge
    from .bridge.link import Network
    from .bridge.mocap import Mocap
    from .bridge.zed import Zed
    from .core.bundle import load_bundle

    goals = None if args.walk else _goals(args, args.goal, args.goal_frame, args.box_id is not None)
    bundle = load_bundle(args.bundle)
    pose: PoseKind = "mocap" if args.mocap else args.pose or ("firmware" if bundle.odometry is None else "learned")
    settings = Settings(Network(args.network, args.domain), args.record, goals, pose, args.dry_run, args.mass)
    with ExitStack() as stack:
        tracker = None
        if args.mocap:
            tracker = stack.enter_context(closing(Mocap(args.mocap, args.robot_id, args.box_id, args.mocap_up)))
        bridge = stack.enter_context(open_bridge(bundle, settings, lambda: Zed(args.depth_mode), tracker))
        return bridge.run().problem is None


def _scenario(args: Namespace) -> Scenario:
    scenarios = load_scenarios(args.scenario) if args.scenario else [Scenario()]
    chosen = [scenario for scenario in scenarios if args.cell in (None, scenario.name)]
    if len(chosen) != 1:
        names = ", ".join(f"'{scenario.name}'" for scenario in scenarios)
        raise UserError(f"One scenario runs at a time. Name one of {names} with --cell.")
    return _with_goals(chosen[0], args.goal) if args.goal else chosen[0]


def sim(args: Namespace) -> bool:
    scenario = _scenario(args)
    from .bridge.app import Settings
    from .bridge.link import Network
    from .core.bundle import load_bundle
    from .sim.isolation import LOOPBACK, private_domain
    from .sim.launch import simulate

    bundle = load_bundle(args.bundle)
    if "camera" not in scenario.model_fields_set:
        scenario = scenario.model_copy(update={"camera": bundle.manifest.camera})
    for sentence in outside(scenario, bundle.trained_on):
        log.warning("Outside training: %s", sentence)
    if "goal_source" in scenario.sensors.model_fields_set:
        exact = scenario.sensors.goal_source == "exact"
    else:
        exact = bundle.odometry is None
    pose: PoseKind = args.pose or ("mocap" if exact else "learned")

    rng = episode_rng(args.seed, scenario.name, args.episode)
    episode = draw(scenario, rng)
    goals = _goals(args, episode.goals.tolist(), "start", pose == "mocap")
    log.info(
        "A %.1f kg box with friction %.2f at (%.2f, %.2f) is to go to %s. Pose: %s; arrival: %s.",
        episode.box_mass,
        episode.box_friction,
        *episode.box_position,
        ", then ".join(f"({x:.2f}, {y:.2f})" for x, y in episode.goals),
        pose,
        goals.arrival,
    )
    mass = episode.box_mass if scenario.box.mass[0] == scenario.box.mass[1] else None
    settings = Settings(Network(LOOPBACK, private_domain()), args.record, goals, pose, mass=mass)
    return simulate(bundle, settings, episode, rng)


def replay(args: Namespace) -> bool:
    from .bridge.replay import replay
    from .core.bundle import load_bundle

    result = replay(load_bundle(args.bundle), args.recording)
    log.info(result.report())
    return result.matches


def trials(args: Namespace) -> bool:
    from .bridge.trials import tally

    log.info(tally(args.paths))
    return True
