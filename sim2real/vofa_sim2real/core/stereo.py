"""What a stereo camera makes of perfect depth, for a batch of NumPy or torch images.

Nothing here reads a value on the host. The work is done on inverse depth, to which disparity is proportional. Image
coordinates are tangents of angles from the optical axis, so the faults do not depend on the resolution. The rates are
assumed, not measured.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from .arrays import Values, namespace
from .camera import MAX_DEPTH

FLOOR = 0
"""The floor's number in an image of surfaces. Other things are positive; the robot and empty space are negative."""
BLANK_SURFACE_CHANCE = 0.03
WRONG_SURFACE_CHANCE = 0.02
"""In each frame, the chances that a surface returns nothing, and that it is matched wrongly."""
WRONG_SURFACE_ERROR = 0.25
"""The largest error of such a surface's disparity, as a share of it."""
FLYING_WIDTH = 0.006
"""The width of the band beside an edge, in radians, whose pixels lie anywhere between the two surfaces."""
REFLECTION_CHANCE = 0.02
"""The share of a glossy floor's pixels that show a reflection, up to twice as far away. The rest are missing."""
_FRAME_BIAS = 0.5
"""The error that all of a frame's disparities share, relative to each pixel's own."""
_UNIT_VARIANCE = math.sqrt(12.0)
_MAX_SHADOW = 0.4
"""The widest shadow that is looked for, in radians: that of an edge at a ZED 2i's nearest depth."""


class StereoCamera(NamedTuple):
    """Each image's camera, in the fields of :class:`episode.Episode`: (n, 2) for the first two, (n,) for the rest."""

    camera_fov: Values
    sensor_fov: Values
    min_depth: Values
    stereo_faults: Values
    stereo_baseline: Values
    disparity_noise: Values
    floor_glossy: Values


def _pixel_centres(count: int, like: Values) -> Values:
    """From -1 to 1 across the image."""
    xp = namespace(like)
    return (xp.arange(count, dtype=like.dtype, device=like.device) + 0.5) * (2.0 / count) - 1.0


def _hidden_from_right_eye(right_x: Values, reach: int) -> Values:
    """Whether something up to ``reach`` pixels farther right covers each pixel, given its x in the right eye."""
    xp = namespace(right_x)
    leftmost, shift = right_x + 0.0, 1
    while shift <= reach:
        leftmost[..., :-shift] = xp.minimum(leftmost[..., :-shift], leftmost[..., shift:])
        shift *= 2
    return leftmost < right_x


def stereo_depth(depth: Values, surfaces: Values, camera: StereoCamera, random: Callable[..., Values]) -> Values:
    """Depth as a ZED gives it: NaN where it is unknown, -inf too near and +inf too far.

    Args:
        depth: Perfect Z-depth of the whole trained view in metres, (n, rows, columns), with +inf for empty space.
        surfaces: A whole number for the thing that each pixel shows, of the same shape. See ``FLOOR``.
        camera: With ``stereo_faults`` off, only its field of view, its nearest depth and a glossy floor apply.
        random: Gives numbers uniform in [0, 1), of the shape that it is called with and of ``depth``'s kind.
    """
    xp = namespace(depth)
    count, rows, columns = depth.shape
    extent, seen = (xp.tan(fov / 2)[:, :, None, None] for fov in (camera.camera_fov, camera.sensor_fov))
    nearest, faulty, baseline, noise, glossy = (field[:, None, None] for field in camera[2:])
    x = _pixel_centres(columns, camera.min_depth) * extent[:, 0]
    y = _pixel_centres(rows, camera.min_depth)[:, None] * extent[:, 1]
    stride, offset, bias, mismatch = random((4, count, 1, 1))
    per_pixel = random(depth.shape)
    # One draw holds enough bits for two.
    chance = per_pixel * 256.0
    chance -= xp.floor(chance)

    inverse = 1.0 / depth
    right_x = x - inverse * (baseline * faulty)
    reach = min(math.ceil(_MAX_SHADOW * columns / 2), columns - 1)
    missing = _hidden_from_right_eye(right_x, reach) | (right_x < -seen[:, 0]) | (x > seen[:, 0])
    missing |= abs(y) > seen[:, 1]

    # Multiples of a random stride give each surface a random number of its own, with no look-up.
    per_surface = surfaces * stride + offset
    per_surface -= xp.floor(per_surface)
    is_scenery = surfaces >= FLOOR
    missing |= is_scenery & (per_surface < BLANK_SURFACE_CHANCE * faulty)
    wrong = is_scenery & (per_surface > 1.0 - WRONG_SURFACE_CHANCE * faulty)
    measured = xp.where(wrong, inverse * (1.0 + WRONG_SURFACE_ERROR * (2.0 * mismatch - 1.0)), inverse)

    flying = chance < (FLYING_WIDTH * columns / 2 / extent[:, 0]).clip(None, 0.5) * faulty
    for own, neighbour in (
        ((..., slice(1, None)), (..., slice(None, -1))),
        ((..., slice(1, None), slice(None)), (..., slice(None, -1), slice(None))),
    ):
        at_edge = flying[own] & (surfaces[own] != surfaces[neighbour])
        measured[own] += at_edge * per_pixel[own] * (inverse[neighbour] - inverse[own])

    deviation = _UNIT_VARIANCE * noise / baseline * faulty
    measured += per_pixel * deviation + (_FRAME_BIAS * (bias - 0.5) - 0.5) * deviation
    mirror = (surfaces == FLOOR) & (glossy > 0)
    missing |= mirror & (chance < 1.0 - REFLECTION_CHANCE)
    measured = xp.where(mirror, measured / (1.0 + per_pixel), measured)

    result = 1.0 / measured.clip(0.5 / MAX_DEPTH, None)
    result = xp.where(result > MAX_DEPTH, math.inf, xp.where(result < nearest, -math.inf, result))
    return xp.where(missing, math.nan, result)
