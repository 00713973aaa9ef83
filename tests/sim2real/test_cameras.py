import contextlib
import math
import sys
import time
from types import SimpleNamespace

import fake_zed
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vofa_sim2real.bridge.camera import Frame, Intrinsics, Mount
from vofa_sim2real.bridge.depth import DepthStream
from vofa_sim2real.bridge.realsense import STOCK_MOUNT, RealSense
from vofa_sim2real.bridge.reprojection import Reprojection, intrinsics_of
from vofa_sim2real.bridge.zed import Zed
from vofa_sim2real.core.camera import CameraSpec
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.geometry import rotation_from_rpy

VIEW = CameraSpec()
D455 = Intrinsics(848, 480, 446.8, 433.0, 420.3, 243.1)
FLOOR_Z, WALL_X, FACE_X, FACE_HALF_WIDTH = -1.0, 4.0, 1.5, 0.4


def render(lens, mount):
    """Exact Z-depth of a floor, a wall, and a board before it, all given in the head link."""
    rows, columns = np.mgrid[: lens.height, : lens.width]
    rays = np.stack([np.ones(rows.shape), (lens.cx - columns) / lens.fx, (lens.cy - rows) / lens.fy], axis=-1)
    (x, y, z), (dx, dy, dz) = mount.position, np.moveaxis(rays @ rotation_from_rpy(mount.rpy).T, -1, 0)
    board = (FACE_X - x) / dx
    board[(np.abs(y + board * dy) > FACE_HALF_WIDTH) | (z + board * dz > -0.2)] = np.inf
    floor = np.where(dz < 0, (FLOOR_Z - z) / np.minimum(dz, -1e-9), np.inf)
    return np.minimum.reduce([board, floor, (WALL_X - x) / dx]).astype(np.float32)


TRAINED = render(intrinsics_of(VIEW), Mount(VIEW.position, VIEW.rpy))


def assert_like_training(depth, coverage):
    seen = np.isfinite(depth)
    error = np.abs(depth[seen] / TRAINED[seen] - 1)
    assert coverage - 0.1 < seen.mean() < coverage + 0.05
    assert np.mean(error < 0.02) > 0.98 and np.median(error) < 0.002


def test_the_trained_camera_passes_unchanged():
    depth = TRAINED.copy()
    depth[0, :3] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(Reprojection(intrinsics_of(VIEW), None, VIEW)(depth), depth)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(200, 340), st.floats(-20, 20), *[st.floats(-0.06, 0.06)] * 3, *[st.floats(-0.1, 0.1)] * 3)
def test_any_lens_and_mount_give_the_trained_view(focal, off_centre, x, y, z, roll, pitch, yaw):
    lens = Intrinsics(640, 360, focal, focal * 0.97, 320 + off_centre, 180 - off_centre)
    mount = Mount(np.add(VIEW.position, (x, y, z)), (roll, pitch, yaw))
    reprojection = Reprojection(lens, mount, VIEW)
    assert_like_training(reprojection(render(lens, mount)), reprojection.coverage)


def test_a_lens_that_sees_too_little_is_refused_with_the_scenario_that_would_suit_it():
    with pytest.raises(UserError, match=r"sees 26% .*horizontal_fov: 1\.086, vertical_fov: 0\.655"):
        Reprojection(Intrinsics(640, 360, 530, 530, 319.5, 179.5), None, VIEW)


def software_d455(rs, fps=30):
    device, stream, lens = rs.software_device(), rs.video_stream(), rs.intrinsics()
    sensor = device.add_sensor("Depth")
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = D455
    stream.type, stream.fmt, stream.bpp, stream.fps = rs.stream.depth, rs.format.z16, 2, fps
    stream.width, stream.height, stream.intrinsics = D455.width, D455.height, lens
    sensor.add_read_only_option(rs.option.depth_units, 0.0005)
    return device, sensor, sensor.add_video_stream(stream).as_video_stream_profile()


@pytest.fixture
def rs():
    return pytest.importorskip("pyrealsense2", exc_type=ModuleNotFoundError)


def test_a_d455_gives_the_trained_view_in_metres_through_the_real_library(rs):
    device, sensor, profile = software_d455(rs)
    counts = np.rint(render(D455, STOCK_MOUNT) / 0.0005).astype(np.uint16)
    counts[200:210] = 0
    with contextlib.closing(DepthStream(RealSense(device), VIEW)) as stream:
        frame, sent_at = rs.software_video_frame(), time.monotonic()
        frame.stride, frame.bpp, frame.profile, frame.pixels = 2 * D455.width, 2, profile, counts
        frame.timestamp, frame.domain = 1000 * (time.time() - 2.0), rs.timestamp_domain.global_time
        sensor.on_video_frame(frame)
        stream.wait_for_frame()
    assert stream.frame.time == pytest.approx(sent_at - 2.0, abs=0.5)
    assert 0.6 < stream.reprojection.coverage < 0.7
    assert_like_training(stream.frame.depth, stream.reprojection.coverage)
    assert np.isnan(stream.frame.depth[47:50, 80]).any(), "zero is no reading"


def test_a_realsense_on_usb_2_is_refused(rs):
    with pytest.raises(UserError, match="USB 3"):
        RealSense(software_d455(rs, fps=10)[0])


@pytest.fixture
def zed(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyzed", SimpleNamespace(sl=fake_zed))
    monkeypatch.setitem(sys.modules, "pyzed.sl", fake_zed)
    return lambda status: monkeypatch.setattr(fake_zed, "status", fake_zed.ERROR_CODE[status])


def test_a_zed_works_through_its_warnings_and_drops_its_bad_frames(zed):
    zed("CONFIGURATION_FALLBACK")
    camera, usable = Zed(), set()
    for status in fake_zed.ERROR_CODE:
        zed(status.name)
        usable |= {status.name} if camera.grab() else set()
    assert usable == {"SUCCESS", "CONFIGURATION_FALLBACK", "POTENTIAL_CALIBRATION_ISSUE"}
    with pytest.raises(UserError, match="did not open"):
        Zed()


def test_a_zeds_frame_is_in_metres_and_outlives_its_buffer(zed):
    with contextlib.closing(DepthStream(Zed(), VIEW)) as stream:
        stream.wait_for_frame()
        first, copy = stream.frame, stream.frame.depth.copy()
        while stream.frame is first and stream.failure is None:
            time.sleep(0.01)
    np.testing.assert_array_equal(first.depth, copy)
    assert 2.0 < first.depth[45, 80] < stream.frame.depth[45, 80] < 20.0
    assert np.isnan(copy[0, 80]) and np.isposinf(copy[1, 80]) and np.isneginf(copy[2, 80])


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (Frame(0.0, np.ones((90, 160), np.uint16)), "floats in metres"),
        (Frame(0.0, np.ones((160, 90))), "shape"),
        (Frame(math.inf, np.ones((90, 160))), "time.monotonic"),
    ],
)
def test_a_users_camera_that_breaks_the_interface_is_told_how(frame, cause):
    camera = SimpleNamespace(intrinsics=intrinsics_of(VIEW), mount=None, grab=lambda: frame, close=lambda: None)
    with contextlib.closing(DepthStream(camera, VIEW)) as stream, pytest.raises(UserError, match=cause):
        stream.wait_for_frame()
