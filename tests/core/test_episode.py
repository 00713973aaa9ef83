import dataclasses
import math
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vofa_sim2real.core import judge, t1
from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.job import job_from_goals
from vofa_sim2real.core.scenario import Scenario


def many(count=300, **keys):
    scenario = Scenario(**keys)
    return [draw(scenario, episode_rng(0, "cell", index)) for index in range(count)]


def spans(values, low, high):
    margin = (high - low) / 10
    return low <= min(values) < low + margin and high - margin < max(values) <= high


def test_the_default_scene_fills_the_papers_ranges():
    episodes = many()
    assert spans([e.box_mass for e in episodes], 1, 8)
    assert spans([np.linalg.norm(e.box_position) for e in episodes], 1.8, 2.2)
    assert spans([math.degrees(math.atan2(*e.box_position[::-1])) for e in episodes], -60, 60)
    assert spans([math.degrees(math.atan2(*e.goals[0, ::-1])) for e in episodes], -180, 180)
    assert spans([e.camera_position[0] - t1.CAMERA_POSITION[0] for e in episodes], -0.03, 0.03)
    assert spans([math.degrees(e.camera_rpy[0]) for e in episodes], -2, 2)
    assert (episodes[0].shoves.shape, episodes[0].obstacles.shape) == ((0, 2), (0, 6))


def test_an_episode_can_be_drawn_again_alone():
    again = draw(Scenario(clutter={}), episode_rng(0, "cell", 7))
    np.testing.assert_equal(dataclasses.asdict(again), dataclasses.asdict(many(8, clutter={})[7]))
    keys = [(0, "cell", 7), (1, "cell", 7), (0, "other", 7), (0, "cell", 8)]
    assert len({episode_rng(*key).random() for key in keys}) == len(keys)


def test_either_side_mirrors_the_bearing():
    bearings = [math.atan2(*e.goals[0, ::-1]) for e in many(goals=[{"distance": 3, "bearing": 1, "either_side": True}])]
    assert set(np.round(bearings, 9)) == {-1.0, 1.0}


def test_friction_is_capped_by_the_shorter_side():
    assert many(1, box={"size": [1.2, 0.7, 1], "friction": 0.9, "cap_friction": True})[0].box_friction == 0.7
    assert many(1, box={"size": [1.2, 0.7, 1], "friction": 0.9})[0].box_friction == 0.9


def test_shoves_come_in_order_to_either_side():
    episodes = many(20, box={"friction": 0.5}, shoves=[{"time": 9, "distance": 1}, {"time": 3, "distance": 0.5}])
    np.testing.assert_allclose(np.abs(episodes[0].shoves), [[3, 4.905**0.5], [9, 9.81**0.5]])
    assert {np.sign(e.shoves[0, 1]) for e in episodes} == {-1, 1}


def test_the_box_never_starts_in_an_obstacle():
    pillar = {"position": [2, 0], "size": [0.2, 0.2, 2]}
    episodes = many(50, box={"position": [2, [-1, 1]], "yaw": 0}, obstacles=[pillar])
    assert min(abs(e.box_position[1]) for e in episodes) >= 0.6
    with pytest.raises(UserError, match="inside an obstacle"):
        many(1, box={"position": [2, 0]}, obstacles=[pillar])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.floats(0.5, 2.5), st.integers(1, 3))
def test_clutter_is_clear_of_the_path_but_near_it(seed, clearance, goals):
    scenario = Scenario(clutter={"clearance": clearance}, goals=[{"distance": [2.5, 3.5]}] * goals)
    episode = draw(scenario, np.random.default_rng(seed))
    corners = [np.zeros(2), episode.box_position, *episode.goals]
    path = np.concatenate([np.linspace(a, b, 100) for a, b in pairwise(corners)])
    gaps = judge.point_gap(path[:, None], episode.obstacles).min(axis=0)
    assert 6 <= len(gaps) <= 9
    assert min(gaps) >= clearance - 1e-9
    assert min(gaps) < clearance + 1.5


def test_the_robot_varies_within_its_spec():
    episodes, variation = many(100), t1.T1.variation
    assert spans([e.motor_strength for e in episodes], 0, 1)
    assert spans([e.command_delay for e in episodes], 0, 0.04)
    assert spans(np.ravel([e.imu_tilt for e in episodes]), -variation.imu_tilt, variation.imu_tilt)
    assert spans(np.ravel([e.encoder_offset for e in episodes]), -0.01, 0.01)
    assert spans([e.joint_friction[14] for e in episodes], 0, t1.JOINTS[14].motor.friction)
    assert all(e.stereo_faults for e in episodes)
    ideal = many(1, robot="t1_ideal")[0]
    assert not (ideal.stereo_faults or ideal.joint_friction.any() or ideal.encoder_offset.any() or ideal.imu_tilt.any())


def test_shares_are_shares_of_the_episodes():
    episodes = many(floor={"glossy": 0.25}, sensors={"stereo_faults": 0.75, "camera_model": "any"})
    shares = np.mean([(e.floor_glossy, e.stereo_faults, e.sensor_fov != e.camera_fov) for e in episodes], axis=0)
    assert shares == pytest.approx([0.25, 0.75, 0.5], abs=0.08)


def test_the_scene_is_the_same_whatever_the_robot_and_the_floor():
    conditions = {"robot": "t1_ideal", "floor": {"steps": 0.02, "slope": 0.1}, "sensors": {"camera_model": "any"}}
    for plain, other in zip(many(5, clutter={}), many(5, clutter={}, **conditions), strict=True):
        assert plain.boxes[0].footprint == other.boxes[0].footprint
        np.testing.assert_array_equal(plain.obstacles, other.obstacles)


def test_boxes_never_start_in_one_another():
    for episode in many(30, boxes=[{}, {}, {"position": {"distance": [2, 3]}}]):
        assert all(
            judge.outline_gap(*np.array([a.footprint, b.footprint])) > 0 for a, b in combinations(episode.boxes, 2)
        )


def test_a_job_points_out_a_box_roughly_and_means_it_again_in_its_next_move():
    boxes = [{"position": [2, -1.5]}, {"position": [2, 1.5], "size": [0.9, 0.6, 0.5]}]
    moves = [{"box": box, "to": {"position": [4, 0]}} for box in (1, 1, {"near": [2.2, -1.5]}, {"near": [-2, 0]})]
    for episode in many(20, boxes=boxes, moves=moves):
        first, second, *_ = episode.job.moves
        assert [drawn.box for drawn in episode.moves] == [1, 1, 0, None]
        assert 0.0 < math.dist(first.box.near, (2, 1.5)) <= 0.3 and first.box.size == (0.9, 0.6, 0.5)
        assert second.box.again


def test_goals_become_the_job_that_the_command_line_would_give():
    (episode,) = many(1, goals=[[3, 1], [1, -2]], sensors={"pose": "own"})
    assert episode.job == job_from_goals([(3, 1), (1, -2)])
