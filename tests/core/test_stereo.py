import math

import numpy as np
import pytest
import torch

from vofa_sim2real.core.camera import D455, ZED_2I
from vofa_sim2real.core.stereo import FLOOR, StereoCamera, stereo_depth

VIEW = (ZED_2I.horizontal_fov, ZED_2I.vertical_fov)
ROWS, COLUMNS = 18, 160
FOCAL = COLUMNS / 2 / math.tan(VIEW[0] / 2)
ROBOT = -2
"""No whole-surface fault strikes the robot, so its number isolates the others."""


@pytest.fixture(params=[np.array, torch.tensor], ids=["numpy", "torch"])
def see(request):
    def see(depth, surfaces=ROBOT, count=1, model=ZED_2I, faults=True, noise=True, glossy=False):
        rng, shape = np.random.default_rng(0), (count, ROWS, COLUMNS)
        fov = (model.horizontal_fov, model.vertical_fov)
        fields = VIEW, fov, model.min_depth, faults, model.baseline, model.disparity_noise * noise, glossy
        camera = StereoCamera(*(request.param(np.float32([field] * count)) for field in fields))
        depth, surfaces = request.param(np.full(shape, depth, np.float32)), request.param(np.full(shape, surfaces))
        return np.asarray(stereo_depth(depth, surfaces, camera, lambda s: request.param(rng.random(s, np.float32))))

    return see


def test_without_faults_depth_is_exact_within_the_cameras_range(see):
    depth = np.geomspace(0.1, 40.0, COLUMNS)
    expected = np.where(depth < 0.3, -np.inf, np.where(depth > 20.0, np.inf, depth))
    np.testing.assert_allclose(see(depth, surfaces=5, faults=False)[0, 3], expected, rtol=1e-5)


@pytest.mark.parametrize(("model", "distance", "share"), [(ZED_2I, 3.0, 0.01), (ZED_2I, 6.0, 0.02), (D455, 4.0, 0.02)])
def test_error_grows_with_the_square_of_range(see, model, distance, share):
    frames = see(distance, count=30, model=model)
    assert np.nanstd(frames, axis=(1, 2)).mean() == pytest.approx(share * distance, rel=0.05)
    assert np.nanmean(frames) == pytest.approx(distance, rel=0.005)


def test_a_d455_sees_only_the_middle_of_the_view(see):
    seen = np.isfinite(see(3.0, model=D455, faults=False)[0])
    assert seen[ROWS // 2].sum() == pytest.approx(2 * FOCAL * math.tan(math.radians(43.5)), abs=1)
    assert not seen[0].any() and not seen[-1].any()


def test_an_edge_casts_its_shadow_to_the_left_and_has_flying_pixels(see):
    near = (np.arange(COLUMNS) >= 80) & (np.arange(COLUMNS) < 120)
    frames = see(np.where(near, 1.0, 4.0), ROBOT - near, count=10, noise=False)
    shadow = np.flatnonzero(np.isnan(frames[0, 5, 10:])) + 10
    assert shadow[-1] == 79 and len(shadow) == pytest.approx(FOCAL * ZED_2I.baseline * (1 - 1 / 4), abs=1)
    flying = (frames > 1.01) & (frames < 3.99)
    assert np.flatnonzero(flying.any(axis=(0, 1))).tolist() == [80, 120]
    assert 0.25 < flying[..., 120].mean() < 0.55


def test_whole_surfaces_return_nothing_or_something_wrong_each_by_itself(see):
    frames = see(3.0, np.repeat([FLOOR, 7, 8, 30], 40), count=800, noise=False)
    surfaces = frames[:, :, [[10, 30], [50, 70], [90, 110], [130, 150]]].transpose(0, 2, 1, 3).reshape(800, 4, -1)
    np.testing.assert_array_equal(surfaces.min(axis=2), surfaces.max(axis=2))
    blank = np.isnan(surfaces[..., 0])
    assert blank.mean() == pytest.approx(0.03, abs=0.01) and blank.all(axis=1).mean() < 0.003
    assert (np.abs(surfaces[..., 0] - 3.0) > 1e-3).mean() == pytest.approx(0.02, abs=0.01)


def test_a_glossy_floor_returns_only_a_few_reflections_from_beyond_it(see):
    frames = see(2.0, np.repeat([FLOOR, 3], 80), count=10, faults=False, glossy=True)
    floor = frames[..., :80]
    assert np.isnan(floor).mean() == pytest.approx(0.98, abs=0.005)
    assert 2.0 <= np.nanmin(floor) < np.nanmax(floor) <= 4.0
    assert (frames[..., 80:] == 2.0).all()
