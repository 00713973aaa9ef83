"""Users' own cameras and pose sources, named on the command line."""

from __future__ import annotations

import pkgutil
import sys
from pathlib import Path
from typing import Any

from ..core.errors import UserError


def create(option: str, name: str, members: tuple[str, ...]) -> Any:
    """Calls ``module:Class``, from the working directory or an installed package. The result must have ``members``."""
    sys.path.append(str(Path.cwd()))
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{option} {name} cannot be imported: {error}. Give it as module:Class.") from None
    try:
        device = factory()
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"{option} {name} did not open: {error!r}.") from None
    if missing := [member for member in members if not hasattr(device, member)]:
        raise UserError(f"{option} {name} has no {', '.join(missing)}. See docs/deployment.md for what it needs.")
    return device
