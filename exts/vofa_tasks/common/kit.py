"""Keeps Isaac Sim's runtime, Kit, alive from one environment to the next. Closing Kit ends the process."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable

LAUNCH = contextlib.ExitStack()
"""Holds the launch that started Kit. Outside a command nothing closes it, and Kit closes itself at exit."""


def run_command(command: Callable[[], int]) -> int:
    """Call ``command``, which has printed all that it has to say when it returns, and only then close Kit."""
    try:
        with LAUNCH:
            status = command()
            sys.stdout.flush()
            # Isaac Lab hands this status to Kit, which would otherwise exit with 0.
            raise _Finished(status)
    except _Finished:
        pass
    return status


class _Finished(SystemExit):
    pass
