"""Depth images as the student takes them: 32×32, from 1 for near to 0 for far or missing."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

SIZE = 32
FRAMES = 3
PERIOD = 10
"""Control steps between frames: 5 Hz."""
NEAR, FAR = 0.1, 4.0


def preprocess(depth: Tensor, size: int = SIZE, near: float = NEAR, far: float = FAR) -> Tensor:
    """Squeeze whole views in metres, (n, rows, columns), to (n, 32, 32). NaN, infinities and zero count as missing."""
    depth = interpolate(depth.unsqueeze(1), [size, size], mode="nearest-exact").squeeze(1)
    return torch.where(depth > 0.0, (far - depth.clamp(near, far)) / (far - near), 0.0)


def _spans(start: Tensor, length: Tensor) -> Tensor:
    pixels = torch.arange(SIZE, device=start.device)
    return ((pixels >= start) & (pixels < start + length)).float()


def far_patches(image: Tensor, chance: float) -> Tensor:
    """One to four blocky rectangles, 3.1 to 4 m away, above the ground line: background clutter."""
    count, device = len(image), image.device
    solid_rows = (image > 0.196).sum(2) >= 6
    sky = (solid_rows.cumsum(1) == 0).float()
    height, width, top, left = torch.rand(4, count, 4, 1, device=device)
    height, width = SIZE * (0.10 + 0.25 * height), SIZE * (0.05 + 0.09 * width)
    used = torch.arange(4, device=device) <= torch.randint(4, (count, 1), device=device)
    used &= torch.rand(count, 1, device=device) < chance
    rows = _spans(top * (sky.sum(1)[:, None, None] - height).clamp(min=0.0), height) * sky.unsqueeze(1)
    covered = (rows * used.unsqueeze(2)).mT @ _spans(left * (SIZE - width), width)
    blocks = 0.01 + 0.22 * torch.rand(count, 1, SIZE // 4, SIZE // 4, device=device)
    return torch.where(covered > 0.0, interpolate(blocks, scale_factor=4).squeeze(1), image)


def correlated_noise(image: Tensor, chance: float, std: float) -> Tensor:
    """A smooth distortion of the whole image."""
    grid = torch.randn(len(image), 1, 4, 4, device=image.device) * std
    grid *= torch.rand_like(grid[:, :, :1, :1]) < chance
    return (image + interpolate(grid, [SIZE, SIZE], mode="bilinear").squeeze(1)).clamp(0.0, 1.0)


def dropout(image: Tensor, low: float, high: float) -> Tensor:
    """Missing returns, at a rate drawn for each image."""
    return image * (torch.rand_like(image) >= low + (high - low) * torch.rand_like(image[:, :1, :1]))


def augment(image: Tensor) -> Tensor:
    """The paper's three effects (VOFA Sec. III-D), in its order, on preprocessed images."""
    return dropout(correlated_noise(far_patches(image, 0.75), 0.75, 0.03), 0.003, 0.03)
