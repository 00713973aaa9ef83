"""Cameras as data: the view that a policy is trained on, and the stereo cameras that can supply it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

from . import t1
from .schema import Section, number, vector

_MountOffset = Annotated[float, number(-0.5, 0.5, "m")]
_MountAngle = Annotated[float, number(-math.pi / 2, math.pi / 2, "rad")]
_FieldOfView = Annotated[float, number(0.2, 2.8, "rad")]


class CameraSpec(Section):
    """The trained view: its nominal mount in the head link, with x along the optical axis, and its lens."""

    position: Annotated[tuple[_MountOffset, _MountOffset, _MountOffset], vector("x", "y", "z")] = t1.CAMERA_POSITION
    rpy: Annotated[tuple[_MountAngle, _MountAngle, _MountAngle], vector("roll", "pitch", "yaw")] = (0.0, 0.0, 0.0)
    horizontal_fov: _FieldOfView = t1.CAMERA_HORIZONTAL_FOV
    vertical_fov: _FieldOfView = t1.CAMERA_VERTICAL_FOV

    def focal_lengths(self, width: int, height: int) -> tuple[float, float]:
        """fx and fy, in pixels, of an image of this size that spans the whole view."""
        return width / 2 / math.tan(self.horizontal_fov / 2), height / 2 / math.tan(self.vertical_fov / 2)


@dataclass(frozen=True)
class StereoModel:
    """A stereo camera whose depth is that of its left eye. Angles are in radians and lengths in metres.

    Its frames are reprojected into the trained view, where pixels outside its own field of view are missing.
    """

    horizontal_fov: float
    vertical_fov: float
    baseline: float
    min_depth: float
    disparity_noise: float
    """Disparity's standard deviation, in pixels over the focal length. That of depth z is z² / baseline times it."""


MAX_DEPTH = 20.0
"""No depth is returned beyond this, in metres."""

# The noise is assumed, not measured: 1% at 3 m for the ZED 2i, and 2% at 4 m for the D455.
ZED_2I = StereoModel(t1.CAMERA_HORIZONTAL_FOV, t1.CAMERA_VERTICAL_FOV, 0.12, min_depth=0.3, disparity_noise=4.0e-4)
D455 = StereoModel(math.radians(87.0), math.radians(58.0), 0.095, min_depth=0.34, disparity_noise=4.75e-4)
STEREO_MODELS = {"zed2i": ZED_2I, "d455": D455}
