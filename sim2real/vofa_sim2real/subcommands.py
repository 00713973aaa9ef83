"""What each ``vofa-robot`` subcommand does with its arguments. Each imports only what it needs, and returns success."""

from __future__ import annotations

import logging
from argparse import Namespace
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from .core.episode import draw, episode_rng
from .core.errors import UserError
from .core.files import prepare_page, write_atomically
from .core.job import Job, job_from_goals, load_job
from .core.scenario import Scenario, load_scenarios, outside
from .core.scene import Clutter
from .core.schema import explain

if TYPE_CHECKING:
    from .bridge.camera import DepthCamera
    from .bridge.pose import PoseSource

log = logging.getLogger(__name__)

_CAMERAS = ("zed", "realsense")


def _with(scenario: Scenario, option: str, **changes: Any) -> Scenario:
    """The scenario with other goals or moves in place of its own."""
    fields = {name: getattr(scenario, name) for name in scenario.model_fields_set - {"goals", "moves"}}
    try:
        return Scenario.model_validate(fields | changes)
    except ValidationError as error:
        raise UserError(f"{option} is not valid here:\n{explain(error)}") from None


def _job(args: Namespace) -> Job | None:
    if args.goal:
        _with(Scenario(), "--goal", goals=args.goal)
        return job_from_goals(args.goal)
    return load_job(args.job) if args.job else None


def _check_run_arguments(args: Namespace) -> None:
    if args.walk and (args.goal or args.job or args.mocap or args.pose):
        raise UserError(
            "--walk follows the operator, not goals. Leave out --goal, --job, --pose and --mocap, or --walk."
        )
    if not (args.walk or args.goal or args.job):
        raise UserError("Say where the box should go with --goal X Y or --job FILE, or steer the robot with --walk.")
    for option, value, names in (
        ("--pose", args.pose, (None, "learned", "mocap")),
        ("--camera", args.camera, _CAMERAS),
    ):
        if value not in names and ":" not in value:
            raise UserError(f"{option} must be {', '.join(filter(None, names))} or module:Class, not '{value}'.")
    if args.mocap and args.pose not in (None, "mocap"):
        raise UserError(f"--mocap and --pose {args.pose} both say what tracks the robot. Give one of them.")
    if not args.mocap and (args.pose == "mocap" or args.box_id is not None):
        raise UserError("--pose mocap and --box-id need motion capture. Add --mocap HOST.")
    if args.goal_frame == "room" and not args.mocap and args.pose in (None, "learned"):
        raise UserError(
            "--goal-frame room needs something that tracks the robot. Add --mocap HOST, or your own --pose."
        )
    if args.box_id == args.robot_id:
        raise UserError("--box-id and --robot-id are the same. Give each rigid body its own streaming ID.")


def _open_camera(args: Namespace) -> DepthCamera:
    from .bridge import plugins
    from .bridge.realsense import RealSense
    from .bridge.zed import Zed

    if args.camera in _CAMERAS:
        return Zed(args.depth_mode) if args.camera == "zed" else RealSense()
    return plugins.create("--camera", args.camera, ("intrinsics", "mount", "grab", "close"))


def _open_pose_source(args: Namespace) -> PoseSource:
    from .bridge import plugins
    from .bridge.mocap import Mocap

    if args.mocap:
        return Mocap(args.mocap, args.robot_id, args.box_id, args.mocap_up)
    return plugins.create("--pose", args.pose, ("robot", "box", "close"))


def run(args: Namespace) -> bool:
    _check_run_arguments(args)
    from .bridge.app import Settings, open_bridge
    from .bridge.camera import Mount
    from .bridge.link import Network, default_interface
    from .core.bundle import load_bundle

    job, bundle = _job(args), load_bundle(args.bundle)
    pose = "mocap" if args.mocap else args.pose or "learned"
    settings = Settings(
        Network(args.network or default_interface(), args.domain),
        args.record,
        job,
        goal_frame=args.goal_frame or ("room" if args.job and pose != "learned" else "start"),
        time_limit=args.time_limit,
        max_temperature=args.max_temperature,
        camera_mount=args.camera_mount and Mount(tuple(args.camera_mount[:3]), tuple(args.camera_mount[3:])),
        dry_run=args.dry_run,
        pose=pose,
        mass=args.mass,
    )
    with ExitStack() as stack:
        source = None if pose == "learned" else stack.enter_context(closing(_open_pose_source(args)))
        bridge = stack.enter_context(open_bridge(bundle, settings, lambda: _open_camera(args), source))
        return bridge.run().problem is None


def _scenario(args: Namespace) -> Scenario:
    scenarios = load_scenarios(args.scenario) if args.scenario else [Scenario(clutter=Clutter())]
    chosen = [scenario for scenario in scenarios if args.cell in (None, scenario.name)]
    if len(chosen) != 1:
        names = ", ".join(f"'{scenario.name}'" for scenario in scenarios)
        raise UserError(f"One scenario runs at a time. Name one of {names} with --cell.")
    if args.job:
        return _with(chosen[0], "--job", **load_job(args.job).model_dump(exclude_none=True))
    return _with(chosen[0], "--goal", goals=args.goal) if args.goal else chosen[0]


def sim(args: Namespace) -> bool:
    scenario = _scenario(args)
    from .bridge.app import Settings
    from .bridge.link import Network
    from .core.bundle import load_bundle
    from .sim.isolation import LOOPBACK, private_domain
    from .sim.launch import simulate

    bundle = load_bundle(args.bundle)
    robot, sensors = bundle.manifest.robot, scenario.sensors
    if "camera" not in scenario.model_fields_set:
        scenario = scenario.model_copy(update={"camera": bundle.manifest.camera})
    for sentence in outside(scenario, bundle.trained_on, robot):
        log.warning("Outside training: %s", sentence)
    is_exact = "goal_source" in sensors.model_fields_set and sensors.goal_source == "exact"
    pose = args.pose or ("mocap" if sensors.pose == "tracked" or is_exact or bundle.odometry is None else "learned")

    rng = episode_rng(args.seed, scenario.name, args.episode)
    episode = draw(scenario, rng, robot)
    for box in episode.boxes:
        log.info("A %.1f kg box with friction %.2f is at (%.2f, %.2f).", box.mass, box.friction, *box.position)
    log.info("Goals: %s. Pose: %s.", ", then ".join(f"({x:.2f}, {y:.2f})" for x, y in episode.goals), pose)
    mass = scenario.box.mass[0] if len(episode.boxes) == 1 and scenario.box.mass[0] == scenario.box.mass[1] else None
    network = Network(LOOPBACK, private_domain())
    settings = Settings(network, args.record, episode.job, time_limit=args.time_limit, pose=pose, mass=mass)
    return simulate(bundle, settings, episode, rng)


def replay(args: Namespace) -> bool:
    from .bridge.replay import replay
    from .core.bundle import load_bundle

    result = replay(load_bundle(args.bundle), args.recording)
    log.info(result.report())
    return result.matches


def report(args: Namespace) -> bool:
    from .viewing.run_report import render

    page, out = render(args.recording), args.out or args.recording.with_suffix(".html")
    prepare_page(out, [args.recording])
    write_atomically(out, page.encode())
    log.info("Wrote %s", out)
    return True


def trials(args: Namespace) -> bool:
    from .bridge.trials import tally

    log.info(tally(args.paths))
    return True
