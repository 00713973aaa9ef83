"""Writing results without leaving half a file, and without replacing a file of the user's."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .errors import UserError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves what was there before."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        _remove_abandoned(path)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); free some space or choose another folder.") from error
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned(path: Path) -> None:
    """Remove what killed processes had written of this file."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.[1-9]*.partial"):
        try:
            os.kill(int(partial.suffixes[-2][1:]), 0)
        except ProcessLookupError:
            partial.unlink(missing_ok=True)
        except (PermissionError, ValueError, OverflowError):
            continue


def prepare_folder(folder: Path) -> None:
    """Make a folder and prove that it can be written, before any work depends on it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write in {folder} ({error.strerror}); choose another folder.") from error


def new_folder(wanted: Path) -> Path:
    """Make ``wanted``, or ``wanted_2`` and so on if it exists. Two processes never get the same folder."""
    prepare_folder(wanted.parent)
    folder, number = wanted, 1
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            number += 1
            folder = wanted.with_name(f"{wanted.name}_{number}")
        except OSError as error:
            raise UserError(f"Cannot make {folder} ({error.strerror}); choose another name.") from error


def prepare_file(path: Path, is_ours: Callable[[Path], bool], inputs: Iterable[str | Path | None] = ()) -> None:
    """Prove that a file can be written later, and that writing it destroys nothing.

    Args:
        is_ours: Whether an existing file is an earlier result of the same kind, which alone may be replaced.
        inputs: The other files that the command reads or writes.
    """
    prepare_folder(path.parent)
    if any(other is not None and Path(other).resolve() == path.resolve() for other in inputs):
        raise UserError(f"{path} is also another of this command's files; give the output a name of its own.")
    try:
        if path.is_dir():
            raise UserError(f"{path} is a folder; give the name of a file.")
        if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_ours(path))):
            raise UserError(f"{path} exists and is not an earlier result of this kind; move it or choose another name.")
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); choose another name.") from error


def prepare_page(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuses a path that holds an input, or anything but an earlier report."""
    prepare_file(path, lambda path: begins_with(path, b"<!doctype html>", b"<title>VOFA: "), inputs)


def begins_with(path: Path, *marks: bytes) -> bool:
    """Whether a file starts with the first mark, and has the others in its first kilobyte."""
    with path.open("rb") as file:
        head = file.read(1024)
    return head.startswith(marks[0]) and all(mark in head for mark in marks[1:])
