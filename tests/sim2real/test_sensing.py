import math
import pickle

import numpy as np
import pytest
from stage import ARMS_FORWARD, ROOM, Stage

from vofa_sim2real.core.camera import D455, ZED_2I
from vofa_sim2real.core.t1 import CONTROL_DT
from vofa_sim2real.pilot.sensing import Cell, Health
from vofa_sim2real.pilot.sensing.frame import thin
from vofa_sim2real.pilot.sensing.kalman import Kalman
from vofa_sim2real.pilot.sensing.occupancy import MAX_CELLS, RESOLUTION, Occupancy
from vofa_sim2real.pilot.sensing.planar import relative, relative_jacobian

BOX = (2.0, 0.0, 0.0, 0.9, 0.8, 0.7)


def sigmas(estimate, truth):
    """How many of its own standard deviations the position of a box or a scene is from the truth."""
    error = np.subtract(estimate.pose[:2], truth[:2])
    return math.sqrt(error @ np.linalg.solve(estimate.covariance[:2, :2], error))


def is_occupied(stage, point, radius):
    return bool((np.linalg.norm(stage.scene.grid.centres() - point, axis=1) < radius).any())


@pytest.mark.parametrize("seed", range(8))
def test_any_box_is_found_and_lies_within_its_stated_doubt(seed):
    rng = np.random.default_rng(seed)
    true = rng.uniform((1.9, -0.6, -3.0, 0.5, 0.5, 0.4), (2.8, 0.6, 3.0, 1.3, 1.3, 1.0))
    stage = Stage([true, *ROOM], seed, (ZED_2I, D455)[seed % 2], glossy=seed % 4 > 1).look_round()
    (box,) = stage.run(1.0, (0.5, 0.0, 0.0)).scene.boxes
    turn = box.pose.yaw - true[2]
    sides = true[[4, 3]] if round(turn / (math.pi / 2)) % 2 else true[[3, 4]]
    assert box.upright and sigmas(box, true) < 3.0
    assert abs(math.remainder(turn, math.pi / 2)) < 0.05 and abs(box.size[2] - true[5]) < 0.04
    assert (np.abs(box.size[:2] - sides) < 3 * np.array(box.size_std[:2])).all() and min(box.size_std[:2]) < 0.05
    assert not is_occupied(stage, true[:2], 0.9)
    assert np.mean([scene.health is Health.OK for scene in stage.scenes]) > 0.85


@pytest.mark.parametrize("is_given", [False, True])
def test_the_length_of_a_box_that_shows_one_face_is_unknown_unless_given(is_given):
    true = (2.2, 0.0, 0.0, 1.2, 0.7, 1.06)
    (box,) = Stage([true, *ROOM], sizes=[true[3:]] if is_given else []).look_round().run(0.5).scene.boxes
    assert sigmas(box, true) < 3.0
    assert max(box.size[:2]) == pytest.approx(1.2, abs=0.02) if is_given else max(box.size_std) > 0.15


def test_a_box_is_found_five_metres_away_and_walls_shelves_and_people_are_no_boxes():
    stage = Stage([(5.0, 0.3, 0.4, 1.0, 1.0, 0.7), (7.0, 0.0, 0.0, 0.1, 8.0, 2.5), *ROOM[2:]])
    stage.people = [(2.5, -1.2)]
    (box,) = stage.look_round().scene.boxes
    assert math.dist(box.pose[:2], (5.0, 0.3)) < 0.4 and is_occupied(stage, (2.5, -1.2), 0.3)


@pytest.mark.parametrize(("height", "model"), [(0.8, ZED_2I), (0.95, D455)])
def test_a_pushed_box_keeps_its_name_and_size_and_does_not_drag_the_robot(height, model):
    stage = Stage(
        [(1.9, 0.0, 0.0, 0.9, 0.8, height), *ROOM], model=model, sizes=[(0.9, 0.8, height)], joints=ARMS_FORWARD
    )
    first = stage.look_round().run(2.0, (0.5, 0.0, 0.0), head=(0.0, 0.45)).box_at(1.9, 0.0)
    stage.odometry_scale = 0.9
    stage.run(3.0, (0.5, 0.0, 0.0), each_step=lambda: stage.move(0, 0.5 * CONTROL_DT, 0.0))
    box = stage.sensing.box(first.id)
    assert (
        box.upright and box.push_yaw == pytest.approx(0.0, abs=0.1) and box.size == pytest.approx(first.size, abs=0.03)
    )
    assert stage.sensing.pose.to_local(box.pose) == pytest.approx(stage.pose.to_local(stage.things[0]), abs=0.07)
    assert sigmas(stage.scene, stage.pose) < 3.0
    assert np.mean([scene.health is Health.OK for scene in stage.scenes[-30:]]) > 0.85
    assert not is_occupied(stage, (2.4, 0.0), 0.9)


def test_a_shoved_box_keeps_its_name_and_one_that_is_taken_away_is_dropped():
    stage = Stage([BOX, *ROOM]).look_round()
    name = stage.box_at(2.0, 0.0).id
    for shove in (0.2, 0.9):
        stage.move(0, 0.0, shove, 0.3)
        (box,) = stage.run(1.2).scene.boxes
        assert box.id == name and box.upright and math.dist(box.pose[:2], stage.things[0][:2]) < 0.12
    assert math.hypot(*stage.scene.pose[:2]) < 0.04
    del stage.things[0]
    assert stage.run(0.8).scene.boxes == ()


@pytest.mark.parametrize("pitch", [0.3, math.pi / 2])
def test_a_box_that_leans_or_lies_on_its_side_is_not_upright(pitch):
    stage = Stage([(1.5, 0.0, 0.0, 0.6, 0.8, 0.85), *ROOM]).look_round()
    before = stage.box_at(1.5, 0.0)
    stage.things[0] = (1.6, 0.0, 0.0, 0.6, 0.8, 0.85, pitch)
    assert before.upright and not stage.run(1.5).scene.box(before.id).upright


@pytest.mark.parametrize("glossy", [False, True])
def test_the_map_shows_a_low_pallet_hides_what_is_behind_a_box_and_forgets(glossy):
    stage = Stage([(2.2, -1.0, 0.3, 0.8, 0.8, 0.11), (2.0, 0.6, 0.0, 0.8, 0.8, 0.7), *ROOM], glossy=glossy)
    grid = stage.look_round().run(1.0).scene.grid
    assert grid.at((1.2, -0.2)) == (Cell.NO_RETURN if glossy else Cell.FREE)
    assert grid.at((3.2, 0.95)) == grid.at((-1.0, 0.0)) == Cell.UNSEEN
    assert is_occupied(stage, (2.2, -1.0), 0.4) and is_occupied(stage, (5.45, -1.0), 0.3)
    del stage.things[0]
    assert not is_occupied(stage.run(1.2), (2.2, -1.0), 0.7)


@pytest.mark.parametrize("glossy", [False, True])
def test_a_thin_wall_stays_whole_and_thin_while_the_robot_walks_along_it(glossy):
    stage = Stage([(2.5, -0.65, 0.0, 3.0, 0.1, 1.4), *ROOM], glossy=glossy).look_round()
    stage.run(4.0, (0.6, 0.0, 0.0))
    assert all(is_occupied(stage, (x, -0.62), 0.13) for x in np.arange(1.1, 3.6, 0.1))
    assert not any(is_occupied(stage, (x, -0.25), 0.15) for x in np.arange(1.1, 3.6, 0.1))
    assert not is_occupied(stage, (5.0, 0.8), 0.25)


def test_a_pallet_that_fills_the_view_is_not_taken_for_a_glossy_floor():
    stage = Stage([(2.2, 0.0, 0.0, 1.2, 1.2, 0.1), *ROOM], glossy=True).look_round()
    calibration = stage.run(2.4, (0.5, 0.0, 0.0)).run(0.3, head=(0.0, 0.9)).run(1.0).scene.calibration
    assert abs(calibration.height + calibration.mount_position[2]) < 0.03 and is_occupied(stage, (2.0, 0.0), 0.2)


def test_the_robots_own_arms_are_no_obstacle():
    stage = Stage(ROOM, joints=ARMS_FORWARD).look_round().run(0.5, head=(0.0, 0.7))
    assert (stage.cast([])[1] == -2).sum() > 100
    assert not is_occupied(stage, (0.0, 0.0), 2.0)


def test_a_walking_person_is_reported_with_their_speed_and_leaves_no_trail():
    stage = Stage(ROOM).look_round()
    stage.people = [np.array([2.5, 1.5])]
    stage.run(1.6, each_step=lambda: np.add(stage.people[0], (0.0, -CONTROL_DT), out=stage.people[0]))
    (mover,) = stage.scene.movers
    assert math.dist(mover.position, stage.people[0]) < 0.3 and math.dist(mover.velocity, (0.0, -1.0)) < 0.35
    assert not is_occupied(stage, (2.5, 1.2), 0.4) and math.hypot(*stage.scene.pose[:2]) < 0.04


@pytest.mark.parametrize("has_room", [True, False])
def test_walls_correct_poor_odometry_and_an_open_floor_admits_its_drift(has_room):
    stage = Stage(ROOM if has_room else [], seed=1).look_round()
    stage.odometry_scale, stage.yaw_drift = 1.15, 0.001
    stage.run(4.0, (0.7, 0.0, 0.0), head=(0.0, 0.1)).run(4.0, (0.6, 0.0, 0.6))
    assert math.dist(stage.scene.odometry[:2], stage.pose[:2]) > 0.4 and sigmas(stage.scene, stage.pose) < 3.0
    if has_room:
        assert math.dist(stage.sensing.pose[:2], stage.pose[:2]) < 0.08
        assert stage.scene.calibration.mount_rpy == pytest.approx(stage.mount.mount_rpy, abs=0.03)
    else:
        assert np.trace(stage.sensing.covariance[:2, :2]) > 0.3**2


def test_a_tracked_pose_replaces_odometry_and_sets_the_frame():
    stage = Stage([(4.0, 3.0, 0.3, 0.9, 0.8, 0.6)])
    stage.pose, stage.is_tracked, stage.odometry_scale = stage.pose._replace(x=4.0, yaw=math.pi / 2), True, 0.5
    (box,) = stage.look_round().run(2.0, (0.6, 0.0, 0.0)).scene.boxes
    assert stage.sensing.pose == pytest.approx(stage.pose, abs=0.02)
    assert math.dist(box.pose[:2], (4.0, 3.0)) < 0.06 and sigmas(box, (4.0, 3.0)) < 3.0


def rows_from(share):
    return lambda depth: np.where(np.arange(len(depth))[:, None] < share * len(depth), np.nan, depth)


def kept_share(share):
    return lambda depth: np.where(np.random.default_rng(0).random(depth.shape) < share, depth, np.nan)


@pytest.mark.parametrize(
    ("spoil", "health"),
    [
        (kept_share(0.0002), Health.EMPTY),
        (kept_share(0.1), Health.EMPTY),
        (np.zeros_like, Health.EMPTY),
        (rows_from(0.9), Health.COVERED),
        (lambda depth: np.full_like(depth, -np.inf), Health.COVERED),
        (lambda depth: np.full_like(depth, 0.05), Health.COVERED),
        (lambda depth: depth * 1000, Health.MILLIMETRES),
        (lambda depth: np.nan_to_num(depth * 1000, posinf=0, neginf=0).astype(np.uint16), Health.MILLIMETRES),
        (lambda depth: depth * 100, Health.WRONG_UNIT),
        (lambda depth: depth / 0.3048, Health.WRONG_UNIT),
    ],
)
def test_a_faulty_camera_is_named_at_once_and_changes_nothing(spoil, health):
    stage = Stage([BOX, *ROOM], seed=2).run(0.6, head=(0.0, 0.2))
    before, stage.spoil = stage.scene, spoil
    stage.run(0.3)
    assert before.health is Health.OK and [scene.health for scene in stage.scenes[-3:]] == [health] * 3
    assert stage.scene.boxes[0].seen_at == before.boxes[0].seen_at
    assert np.array_equal(stage.scene.grid.cells, before.grid.cells)


def test_an_old_frame_is_late():
    stage = Stage(ROOM)
    stage.depth_age = 1.5
    assert stage.run(0.1).scene.health is Health.LATE


def test_looking_at_a_glossy_floor_alone_is_no_fault_until_the_robot_walks_on():
    stage = Stage([(2.0, -1.0, *BOX[2:]), *ROOM], glossy=True).run(0.5, head=(0.0, 0.3)).run(0.5, head=(0.9, 1.0))
    stage.run(1.0, (0.0, 0.0, 0.01))
    assert stage.scene.health is Health.OK
    assert stage.run(1.4, (-0.3, 0.0, 0.0)).scene.health is Health.EMPTY


def test_the_student_is_shown_the_chosen_box_on_an_open_floor():
    chosen, other = (2.4, -0.7, 0.2, 1.0, 1.0, 0.7), (2.2, 1.2, 0.0, 1.0, 1.0, 0.7)
    stage = Stage([chosen, other, *ROOM], glossy=True).look_round().run(0.3)
    shown, (wanted, _) = stage.sensing.show_only(stage.frame, stage.box_at(2.4, -0.7).id), stage.cast([chosen])
    assert np.mean(np.abs(np.minimum(shown, 4.0) - np.minimum(wanted, 4.0)) < 0.25) > 0.97


@pytest.mark.parametrize("size", [(64, 36), (640, 360)])
def test_any_resolution_will_do(size):
    stage = Stage([BOX, *ROOM], size=size).run(0.6, head=(0.0, 0.3))
    assert sigmas(stage.box_at(2.0, 0.0), BOX) < 3.0


def test_a_tiny_or_coloured_image_is_refused():
    for shape in ((9, 16), (72, 128, 3)):
        with pytest.raises(ValueError, match="rows"):
            thin(np.ones(shape))


def test_a_pickled_mapper_goes_on_as_the_original_does():
    stage = Stage([BOX, *ROOM]).run(0.5)
    copy = pickle.loads(pickle.dumps(stage.mapper))
    scene = stage.run(0.1).scene
    again = copy(stage.frame)
    assert again.pose == scene.pose and again.boxes[0].pose == scene.boxes[0].pose


def test_the_map_stops_growing_and_keeps_what_is_near():
    occupancy = Occupancy()
    for x in [*range(0, 100, 5), *range(100, -100, -5)]:
        occupancy.stand_on(complex(x, x / 2), 0.2)
    grid = occupancy.grid((0.0, 0.0, 0.0))
    assert max(grid.cells.shape) <= MAX_CELLS + 1 and grid.resolution == RESOLUTION
    assert (grid.at([(-95.0, -47.5), (-75.0, -37.5)]) == Cell.FREE).all()


@pytest.mark.parametrize("seed", range(5))
def test_bounds_give_the_truncated_gaussian_and_repeating_them_adds_little(seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(-1.5, 0.5)
    high, state, samples = low + rng.uniform(0.3, 1.0), Kalman(), rng.normal(size=200_000)
    state.add("x", 0.0, 1.0)
    state.confine(["x"], np.ones(1), low, high, 1e-4)
    inside = samples[(samples > low) & (samples < high)]
    assert (state["x"][0], state.covariance(["x"])[0, 0] ** 0.5) == pytest.approx(
        (inside.mean(), inside.std()), abs=0.01
    )
    for _ in range(50):
        state.confine(["x"], np.ones(1), low - state["x"][0], high - state["x"][0], 1e-4)
    assert state.covariance(["x"])[0, 0] ** 0.5 > (high - low) / 5


@pytest.mark.parametrize("seed", range(3))
def test_the_jacobian_of_a_relative_pose_matches_differences(seed):
    both = np.random.default_rng(seed).uniform(-1.0, 1.0, 6)
    steps = [
        np.subtract(relative(*np.split(both + step, 2)), relative(*np.split(both, 2))) for step in 1e-6 * np.eye(6)
    ]
    assert np.transpose(steps) / 1e-6 == pytest.approx(relative_jacobian(*np.split(both, 2)), abs=1e-4)
