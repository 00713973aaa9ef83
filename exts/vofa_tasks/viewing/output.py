"""Writes clips in the format that a file's name asks for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.files import prepare_file

if TYPE_CHECKING:
    from vofa_tasks.viewing.clip import Clip

_ANIMATIONS, _USD = (".webp", ".gif"), (".usd", ".usda", ".usdc")


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _ANIMATIONS + _USD:
        raise UserError(f"Cannot write {path}: end the name with one of {', '.join(_ANIMATIONS + _USD)}.")
    prepare_file(path)


def write_clips(clips: Sequence[Clip], path: Path) -> list[Path]:
    """One animation of all the clips, or one USD file for each. Returns the files."""
    from vofa_tasks.viewing.animation import write_animation
    from vofa_tasks.viewing.model import write_usd

    if path.suffix.lower() in _ANIMATIONS:
        write_animation(clips, path)
        return [path]
    paths = [path] if len(clips) == 1 else [path.with_stem(f"{path.stem}_{i}") for i in range(len(clips))]
    for clip, numbered in zip(clips, paths, strict=True):
        write_usd(clip, numbered)
    return paths
