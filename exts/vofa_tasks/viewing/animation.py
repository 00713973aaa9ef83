"""Ray-traces clips to an animated WebP, a GIF or an MP4 video, with the robot's depth view inset."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import warp as wp
from newton.sensors import SensorTiledCamera
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from vofa_sim2real.core.files import write_atomically
from vofa_sim2real.viewing.clip import Clip, Moment
from vofa_sim2real.viewing.framing import camera_track
from vofa_sim2real.viewing.pictures import PIXEL, Belief, depth_picture, floor_picture
from vofa_tasks.common.progress import Report
from vofa_tasks.viewing.formats import FRAME_SIZE, VIDEO_COMMENT
from vofa_tasks.viewing.model import build_model

WIDTH, HEIGHT = FRAME_SIZE
VERTICAL_FOV = math.radians(34.0)
_FRAME_MS, _LINGER_MS = 60, 900
_PUSH_SPEED, _JOB_SPEED = 2, 4
_INSET_WIDTH, _LINE_LENGTH = 128, 52
_ON_FLOOR = 0.003
"""What the camera sees below this many metres is floor."""
_SKY = 0xFFF0E6DC


def _speed(clip: Clip) -> int:
    return _JOB_SPEED if clip.moments[-1].belief else _PUSH_SPEED


def _frames(clip: Clip) -> list[Moment]:
    return clip.sampled(_speed(clip) * _FRAME_MS / 1000)


def _annotate(picture: Image.Image, clip: Clip, moment: Moment) -> Image.Image:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    style: dict[str, Any] = {"font": font, "fill": "white", "stroke_width": 2, "stroke_fill": "#212529"}
    ending = clip.ending if moment is clip.moments[-1] else ""
    lines = [": ".join(filter(None, (clip.caption, ending))), *textwrap.wrap(moment.status, _LINE_LENGTH)]
    draw.text((10, 8), "\n".join(lines), **style)
    draw.text((10, HEIGHT - 26), f"{moment.time:4.1f} s, at {_speed(clip)}x speed", **style)
    if moment.belief is not None:
        draw.text((WIDTH - 8, HEIGHT - 26), "its map, and plan to walk (blue) and push (orange)", anchor="ra", **style)
    if moment.depth is not None:
        inset = Image.fromarray(depth_picture(moment.depth, _INSET_WIDTH))
        picture.paste(inset, (WIDTH - _INSET_WIDTH - 8, 8))
        draw.text((WIDTH - _INSET_WIDTH // 2 - 8, inset.height + 12), "what it sees", anchor="ma", **style)
    return picture


def _paint_floor(picture: Image.Image, points: np.ndarray, belief: Belief) -> None:
    """``points`` is what each pixel shows, shape (rows, columns, 3)."""
    pixels, corner = floor_picture(belief)
    # The picture has a clear border, which clipping extends.
    column, row = (
        np.clip((points[..., i] - corner[i]) / PIXEL, 0, pixels.shape[1 - i] - 1).astype(int) for i in (0, 1)
    )
    paint = pixels[row, column]
    paint[..., 3] *= points[..., 2] < _ON_FLOOR
    layer = Image.fromarray(paint)
    picture.paste(layer, mask=layer)


def _pictures(clip: Clip) -> Iterator[Image.Image]:
    model, moments = build_model(clip), _frames(clip)
    state, sensor = model.state(), SensorTiledCamera(model)
    # On a map, a shadow would pass for floor that has not been seen.
    has_shadows = sensor.default_render_config.enable_shadows = moments[-1].belief is None
    sensor.utils.create_default_light(has_shadows, direction=wp.normalize(wp.vec3(0.3, 0.45, -1.0)))
    rays = sensor.utils.compute_camera_rays_pinhole(WIDTH, HEIGHT, camera_fovs=VERTICAL_FOV)
    colour, depth = (
        sensor.utils.create_color_image_output(*FRAME_SIZE),
        sensor.utils.create_depth_image_output(*FRAME_SIZE),
    )
    rotation, targets, half_heights = camera_track(clip, moments, WIDTH / HEIGHT, VERTICAL_FOV)
    eyes = targets + np.outer(half_heights / math.tan(VERTICAL_FOV / 2), rotation[:, 2])
    directions, turn = (
        rays.numpy()[0, :, :, 1] @ rotation.T.astype(np.float32),
        Rotation.from_matrix(rotation).as_quat(),
    )
    for moment, eye in zip(moments, eyes.astype(np.float32), strict=True):
        state.body_q.assign(clip.poses(moment))
        model.bvh_refit_shapes(state)
        camera = wp.array(np.append(eye, turn)[None, None], dtype=wp.transformf, device="cpu")
        clear = sensor.ClearData(clear_color=_SKY)
        sensor.update(state, camera, rays, color_image=colour, depth_image=depth, clear_data=clear)
        picture = Image.fromarray(colour.numpy().view(np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3].copy())
        if moment.belief is not None:
            _paint_floor(picture, eye + directions * depth.numpy().reshape(HEIGHT, WIDTH, 1), moment.belief)
        yield _annotate(picture, clip, moment)


def _timed_pictures(clips: Sequence[Clip], report: Report) -> Iterator[tuple[Image.Image, int]]:
    """Each picture, and the milliseconds for which it is shown."""
    counts, done = [len(_frames(clip)) for clip in clips], 0
    for clip, count in zip(clips, counts, strict=True):
        for number, picture in enumerate(_pictures(clip), 1):
            yield picture, _LINGER_MS if number == count else _FRAME_MS
            report((done + number) / sum(counts))
        done += count


def _write_video(pictures: Iterable[tuple[Image.Image, int]], buffer: io.BytesIO) -> None:
    with av.open(buffer, "w", format="mp4") as video:
        video.metadata["comment"] = VIDEO_COMMENT
        stream = video.add_stream("h264", Fraction(1000, _FRAME_MS), width=WIDTH, height=HEIGHT, pix_fmt="yuv420p")
        for picture, duration in pictures:
            for _ in range(duration // _FRAME_MS):
                video.mux(stream.encode(av.VideoFrame.from_image(picture)))
        video.mux(stream.encode())


def write_animation(clips: Sequence[Clip], path: Path, report: Report) -> None:
    buffer, kind = io.BytesIO(), path.suffix[1:].lower()
    with wp.ScopedDevice("cpu"):
        if kind == "mp4":
            _write_video(_timed_pictures(clips, report), buffer)
        else:
            (first, *rest), durations = zip(*_timed_pictures(clips, report), strict=True)
            first.save(buffer, kind, save_all=True, append_images=rest, duration=list(durations), loop=0, quality=60)
    write_atomically(path, buffer.getvalue())
