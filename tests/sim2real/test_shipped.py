"""Jobs through the bridge and the pilot with the shipped policies, in simulated time. The pilot's workers are late."""

import math

import numpy as np
import pytest
from foxglove_schemas_protobuf.Grid_pb2 import Grid
from foxglove_schemas_protobuf.SceneUpdate_pb2 import SceneUpdate
from mcap.reader import make_reader

from vofa_sim2real import cli
from vofa_sim2real.bridge.controls import Request
from vofa_sim2real.bridge.modes import Mode
from vofa_sim2real.core import t1
from vofa_sim2real.core.geometry import Pose

BOX = {"position": [2, 0], "yaw": 0, "mass": 4, "friction": 0.6}
PUSH = {"box": BOX, "goals": [[3, 0]]}


def assert_handed_back(bench, ending):
    assert (ending.left_in, bench.mode_requests) == ("prepare", [Mode.CUSTOM, Mode.PREPARE])
    bench.sleep(2.5)
    assert not bench.world.has_fallen


def when(bench, condition, action):
    """Calls ``action`` at every step from the first in which ``condition`` holds."""

    def watch():
        if condition():
            bench.each_step = action

    bench.each_step = watch


def is_walking(bench):
    return lambda: bench.phase == "run" and bench.world.pose.x > 0.3


def test_a_push_is_confirmed_recorded_drawn_and_replayed(lockstep, shipped_bundle, capsys):
    shelf = {"position": [3, 2.5], "size": [2, 0.4, 1.8], "yaw": 0}
    bench = lockstep(shipped_bundle, PUSH | {"obstacles": [shelf]})
    ending = bench.run()
    assert (ending.arrived, ending.problem) == (True, None)
    assert math.dist(bench.world.box.xpos[:2], (3, 0)) < 0.3
    assert_handed_back(bench, ending)

    with bench.path.open("rb") as file:
        last = {channel.topic: (schema.name, each.data) for schema, channel, each in make_reader(file).iter_messages()}
    names = [last[topic][0].removeprefix("foxglove.") for topic in ("/map", "/boxes", "/plan", "/tf", "/depth")]
    assert names == ["Grid", "SceneUpdate", "SceneUpdate", "FrameTransform", "RawImage"]
    cubes = SceneUpdate.FromString(last["/boxes"][1]).entities[0].cubes
    assert min(math.dist((cube.pose.position.x, cube.pose.position.y), (3, 0)) for cube in cubes) < 0.3
    grid = Grid.FromString(last["/map"][1])
    red, *_, alpha = np.frombuffer(grid.data, np.uint8).reshape(-1, grid.column_count, grid.cell_stride).T
    occupied = np.argwhere((red < 100) & (alpha > 0)) * grid.cell_size.x + (grid.pose.position.x, grid.pose.position.y)
    np.testing.assert_allclose(np.median(occupied, axis=0), (3, 2.4), atol=0.5)

    assert cli.main(["replay", str(shipped_bundle), str(bench.path)]) == 0
    assert cli.main(["trials", str(bench.path)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "largest difference is 0 rad" in report and "front 1 1 100%" in report


def lose_camera(bench):
    bench.failed.add("camera")


def freeze_tracker(bench):
    bench.failed.add("tracker")
    bench.robot = bench.robot._replace(time=bench.monotonic())


def kill_worker(bench):
    bench.failed.add("sensing")


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (lose_camera, "depth"),
        (freeze_tracker, "pose is frozen"),
        (kill_worker, "the pilot failed: OSError: sensing was killed"),
    ],
)
def test_a_failure_in_mid_stride_ends_standing_within_a_metre(lockstep, shipped_bundle, fault, problem):
    bench = lockstep(shipped_bundle, PUSH | {"box": BOX | {"position": [2.5, 0]}, "goals": [[4, 0]]}, tracked=True)
    when(bench, is_walking(bench), lambda: fault(bench))
    ending = bench.run()
    assert problem in ending.problem and not ending.arrived
    assert 0.0 < bench.world.pose.x < 1.3
    assert_handed_back(bench, ending)


def test_a_robot_that_is_stopped_while_it_leans_on_a_heavy_box_is_handed_back(lockstep, shipped_bundle):
    bench = lockstep(shipped_bundle, {"box": BOX | {"position": [1.8, 0], "mass": 12}, "goals": [[5, 0]]})
    when(bench, lambda: bench.world.box.xpos[0] > 2.2, lambda: bench.controls.request(Request.STOP))
    ending = bench.run()
    assert (ending.arrived, ending.problem) == (False, None) and bench.world.box.xpos[0] < 3.0
    assert_handed_back(bench, ending)


def test_a_robot_that_bears_80_newtons_is_handed_back_only_when_relieved(lockstep, shipped_bundle):
    bench = lockstep(shipped_bundle)
    world, force = bench.world, 0.0

    def press_on_hands():
        nonlocal force
        wanted = 80.0 if bench.counts["run"] > 25 and bench.counts["hold"] < 150 else 0.0
        force += np.clip(wanted - force, -4.0, 4.0)
        each = np.append(Pose(0, 0, world.pose.yaw).to_parent((-force / 2, 0)), 0.0)
        for name, tip in zip(t1.HANDS, t1.HAND_TIPS, strict=True):
            hand = world.data.body(name)
            hand.xfrc_applied = [*each, *np.cross(hand.xpos + hand.xmat.reshape(3, 3) @ tip - hand.xipos, each)]

    bench.each_step = press_on_hands
    bench.at("run", 100, lambda: bench.controls.request(Request.STOP))
    ending = bench.run()
    assert bench.counts["hold"] > 150, "the firmware's stance could not bear this force"
    assert_handed_back(bench, ending)
