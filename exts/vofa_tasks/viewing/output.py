"""Writes clips in the format that a file's name asks for."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_file
from vofa_tasks.common.progress import progress, tracked
from vofa_tasks.viewing.formats import FRAME_SIZE, VIDEO_COMMENT

if TYPE_CHECKING:
    from vofa_sim2real.viewing.clip import Clip

MAX_VIDEO_STEPS = 15_000
FORMATS = ".webp, .gif, .mp4, or .usd for Isaac Sim"
_ANIMATIONS, _USD = (".webp", ".gif", ".mp4"), (".usd", ".usda", ".usdc")
_USD_PRIM = "/root/model/shapes"


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _ANIMATIONS + _USD:
        raise UserError(f"Cannot write {path}: end the name with one of {', '.join(_ANIMATIONS + _USD)}.")
    prepare_file(path, _is_clip)


def _is_clip(path: Path) -> bool:
    """Whether a file is one that ``write_clips`` wrote, by its comment, its size or its scene."""
    if path.suffix.lower() == ".mp4":
        import av

        try:
            with av.open(path) as video:
                return video.metadata.get("comment") == VIDEO_COMMENT
        except av.FFmpegError:
            return False
    if path.suffix.lower() in _ANIMATIONS:
        from PIL import Image

        try:
            with Image.open(path) as image:
                return image.size == FRAME_SIZE and getattr(image, "is_animated", False)
        except OSError:
            return False
    # In a process of its own, as USD must not be imported before Isaac Sim starts.
    script = "from sys import argv; from pxr import Sdf; assert Sdf.Layer.FindOrOpen(argv[1]).GetPrimAtPath(argv[2])"
    return subprocess.run([sys.executable, "-c", script, path, _USD_PRIM], capture_output=True).returncode == 0


def write_clips(clips: Sequence[Clip], path: Path) -> list[Path]:
    """One animation of all the clips, or one USD file for each. Returns the files."""
    from vofa_tasks.viewing.animation import write_animation
    from vofa_tasks.viewing.model import write_usd

    print("Drawing...", file=sys.stderr, flush=True)
    if path.suffix.lower() in _ANIMATIONS:
        with progress("Drawing") as report:
            write_animation(clips, path, report)
        return [path]
    paths = [path] if len(clips) == 1 else [path.with_stem(f"{path.stem}_{i}") for i in range(len(clips))]
    for numbered in paths:
        check_output(numbered)
    for clip, numbered in tracked(zip(clips, paths, strict=True), "Drawing"):
        write_usd(clip, numbered)
    return paths
