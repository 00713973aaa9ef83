"""Writing results without ever leaving half a file."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .errors import UserError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that a kill or a full disk leaves what was there before."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); free some space or choose another folder.") from error
    finally:
        partial.unlink(missing_ok=True)


def prepare_folder(folder: Path) -> None:
    """Make a folder and prove that it can be written, before any work depends on it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"Cannot write in {folder} ({error.strerror}); choose another folder.") from error


def prepare_file(path: Path) -> None:
    """The same for a file that will be written later."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the name of a file.")
    prepare_folder(path.parent)
