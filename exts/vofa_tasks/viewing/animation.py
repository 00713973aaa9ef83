"""Ray-traces clips to an animated WebP or GIF, with the student's depth view inset."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp
from newton.sensors import SensorTiledCamera
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from vofa_sim2real.core import t1
from vofa_sim2real.core.files import write_atomically
from vofa_tasks.viewing.clip import BOX, Clip, Moment, depth_picture
from vofa_tasks.viewing.model import build_model

WIDTH, HEIGHT = 560, 316
STEPS_PER_FRAME, SPEED = 6, 2
_LINGER_MS = 900
_SKY = 0xFFF0E6DC


def _camera_pose(target: np.ndarray, bearing: float) -> np.ndarray:
    back = np.array([math.cos(bearing), math.sin(bearing), 0.5])
    back /= np.linalg.norm(back)
    right = np.array([-math.sin(bearing), math.cos(bearing), 0.0])
    turned = Rotation.from_matrix(np.stack([right, np.cross(back, right), back], 1))
    return np.concatenate([target + 4.4 * back, turned.as_quat()])


def _annotate(picture: Image.Image, text: str, moment: Moment) -> Image.Image:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    style: dict[str, Any] = {"font": font, "fill": "white", "stroke_width": 2, "stroke_fill": "#212529"}
    draw.text((10, 8), text, **style)
    draw.text((10, HEIGHT - 26), f"{moment.time:4.1f} s, at {SPEED}x speed", **style)
    if moment.depth is not None:
        inset = Image.fromarray(depth_picture(moment.depth)).resize((128, 96), Image.Resampling.NEAREST)
        picture.paste(inset, (WIDTH - 136, 8))
        draw.text((WIDTH - 72, 108), "what it sees", anchor="ma", **style)
    return picture


def _pictures(clip: Clip) -> Iterator[Image.Image]:
    model = build_model(clip)
    state, sensor = model.state(), SensorTiledCamera(model)
    sensor.default_render_config.enable_shadows = True
    sensor.utils.create_default_light(direction=wp.normalize(wp.vec3(0.3, 0.45, -1.0)))
    rays = sensor.utils.compute_camera_rays_pinhole(WIDTH, HEIGHT, camera_fovs=math.radians(34.0))
    colour = sensor.utils.create_color_image_output(WIDTH, HEIGHT)
    followed = [0, BOX] if len(clip.moments[0].poses) > BOX else [0]
    # The camera looks across the box's journey, from where the hands can be seen on it.
    travel = clip.moments[-1].poses[followed[-1], :2] - clip.moments[0].poses[followed[-1], :2]
    bearing = math.atan2(travel[1], travel[0]) - 0.6 * math.pi
    target = clip.moments[0].poses[followed, :2].mean(0)
    moments = [*clip.moments[:-1:STEPS_PER_FRAME], clip.moments[-1]]
    for moment in moments:
        target += 0.25 * (moment.poses[followed, :2].mean(0) - target)
        state.body_q.assign(moment.poses)
        model.bvh_refit_shapes(state)
        camera = wp.array(_camera_pose(np.append(target, 0.5), bearing)[None, None], dtype=wp.transformf, device="cpu")
        sensor.update(state, camera, rays, color_image=colour, clear_data=sensor.ClearData(clear_color=_SKY))
        picture = Image.fromarray(colour.numpy().view(np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3].copy())
        text = f"{clip.caption}: {clip.ending}" if moment is moments[-1] and clip.ending else clip.caption
        yield _annotate(picture, text, moment)


def write_animation(clips: Sequence[Clip], path: Path) -> None:
    pictures: list[Image.Image] = []
    durations: list[int] = []
    for clip in clips:
        with wp.ScopedDevice("cpu"):
            pictures += _pictures(clip)
        frame_ms = round(1000 * STEPS_PER_FRAME * t1.CONTROL_DT / SPEED)
        durations += [frame_ms] * (len(pictures) - len(durations) - 1) + [_LINGER_MS]
    buffer = io.BytesIO()
    pictures[0].save(
        buffer, path.suffix[1:], save_all=True, append_images=pictures[1:], duration=durations, loop=0, quality=60
    )
    write_atomically(path, buffer.getvalue())
