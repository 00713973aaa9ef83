"""Self-contained HTML pages, in which clips can be played. Templates extend ``page.html``, and escape all text."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from . import looks
from .clip import Clip, mesh
from .framing import camera_track
from .pictures import PIXEL, floor_picture

_ASPECT = 4 / 3
_SIDES = 10
_FRAME_PERIOD, _MAX_FRAMES = 0.1, 600
_MAP_PERIOD, _MAX_MAPS = 1.0, 40
_POSE_UNIT = 0.002
"""Poses are 16-bit multiples of this."""


def png_url(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, float), 3).tolist()


def _playable(clip: Clip) -> dict[str, Any]:
    """What ``player.js`` draws."""
    seconds = clip.moments[-1].time - clip.moments[0].time
    moments, bodies = clip.sampled(max(_FRAME_PERIOD, seconds / _MAX_FRAMES)), clip.bodies()
    poses, moving = np.array([clip.poses(moment) for moment in moments]), len(bodies) - len(clip.obstacles)
    track = camera_track(clip, moments, _ASPECT, 0.0)
    parts, maps = [], []
    for index, body in enumerate(bodies):
        for shape, colour in body.parts:
            points, faces = mesh(shape, _SIDES * (3 if body.kind == "goal" and shape.kind == "cylinder" else 1))
            parts.append(
                {"body": index, "kind": body.kind, "colour": colour, "centre": _rounded(shape.centre)}
                | {"points": _rounded(points), "faces": faces.tolist()}
            )
    for moment in clip.sampled(max(_MAP_PERIOD, seconds / _MAX_MAPS)):
        if moment.belief is not None:
            pixels, corner = floor_picture(moment.belief)
            url = png_url(
                cv2.imencode(".png", pixels[..., [2, 1, 0, 3]], [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
            )
            maps.append({"time": _rounded(moment.time), "corner": _rounded(corner), "url": url})
    packed = (poses[:, :moving] / _POSE_UNIT).round().clip(-(2**15), 2**15 - 1).astype("<i2")
    return {
        "parts": parts,
        "poses": base64.b64encode(packed.tobytes()).decode(),
        "unit": _POSE_UNIT,
        "moving": moving,
        "fixed": _rounded(poses[0, moving:]),
        "trails": [[0, looks.DARK], *([i, looks.CARDBOARD] for i, body in enumerate(bodies) if body.kind == "box")],
        "times": _rounded([moment.time for moment in moments]),
        "statuses": [moment.status for moment in moments],
        "axes": _rounded(track.rotation.T),
        "targets": _rounded(track.targets),
        "halfHeights": _rounded(track.half_heights),
        "maps": maps,
        "pixel": PIXEL,
    }


def render_page(template: Path, **context: Any) -> str:
    """``template`` can import tables and players from ``parts.html``."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    templates.filters["playable"] = _playable
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template.name).render(**context)
