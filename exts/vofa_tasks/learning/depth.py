"""Depth images as the student takes them: 32×32, from 1 for near to 0 for far or missing."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

SIZE = 32
FRAMES = 3
Uniform = Callable[..., Tensor]
"""Gives numbers from 0 to 1, of the shape that it is called with, for each image of a batch."""

_PATCHES, _PATCH_HEIGHT, _PATCH_WIDTH, _PATCH_VALUE = 4, (0.1, 0.35), (0.05, 0.14), (0.01, 0.23)
"""The most patches, their sizes as shares of the image, and the values in them."""
_SOLID_VALUE, _SOLID_PIXELS = 0.196, 6
"""The ground line is the first row with this many pixels over this value."""
_BLOCK = 4


def preprocess(depth: Tensor, near: float, far: float, size: int = SIZE) -> Tensor:
    """Squeeze whole views in metres, (n, rows, columns), to (n, 32, 32). NaN, infinities and zero count as missing."""
    depth = interpolate(depth.unsqueeze(1), [size, size], mode="nearest-exact").squeeze(1)
    return torch.where(depth > 0.0, (far - depth.clamp(near, far)) / (far - near), 0.0)


def _within(share: Tensor, ends: tuple[float, float]) -> Tensor:
    return ends[0] + (ends[1] - ends[0]) * share


def _spans(start: Tensor, length: Tensor) -> Tensor:
    pixels = torch.arange(SIZE, device=start.device)
    return ((pixels >= start) & (pixels < start + length)).float()


def far_patches(image: Tensor, uniform: Uniform, chance: float) -> Tensor:
    """One to four blocky rectangles above the ground line, in the farthest quarter of the range: background clutter."""
    solid_rows = (image > _SOLID_VALUE).sum(2) >= _SOLID_PIXELS
    sky = (solid_rows.cumsum(1) == 0).float()
    height, width, top, left = uniform(4, _PATCHES, 1).unbind(1)
    height, width = SIZE * _within(height, _PATCH_HEIGHT), SIZE * _within(width, _PATCH_WIDTH)
    used = (torch.arange(_PATCHES, device=image.device) < _PATCHES * uniform(1)) & (uniform(1) < chance)
    rows = _spans(top * (sky.sum(1)[:, None, None] - height).clamp(min=0.0), height) * sky.unsqueeze(1)
    covered = (rows * used.unsqueeze(2)).mT @ _spans(left * (SIZE - width), width)
    blocks = _within(uniform(1, SIZE // _BLOCK, SIZE // _BLOCK), _PATCH_VALUE)
    return torch.where(covered > 0.0, interpolate(blocks, scale_factor=_BLOCK).squeeze(1), image)


def correlated_noise(image: Tensor, uniform: Uniform, chance: float, std: float) -> Tensor:
    """A smooth distortion of the whole image."""
    grid = torch.special.ndtri(uniform(1, 4, 4).clamp(min=1e-6)) * std * (uniform(1, 1, 1) < chance)
    return (image + interpolate(grid, [SIZE, SIZE], mode="bilinear").squeeze(1)).clamp(0.0, 1.0)


def dropout(image: Tensor, uniform: Uniform, rates: tuple[float, float]) -> Tensor:
    """Missing returns, at a rate drawn for each image."""
    return image * (uniform(SIZE, SIZE) >= _within(uniform(1, 1), rates))


def augment(image: Tensor, uniform: Uniform) -> Tensor:
    """The paper's three effects (VOFA Sec. III-D), in its order, on preprocessed images."""
    image = correlated_noise(far_patches(image, uniform, chance=0.75), uniform, chance=0.75, std=0.03)
    return dropout(image, uniform, rates=(0.003, 0.03))
