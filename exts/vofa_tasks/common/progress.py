"""Progress and the time left, for waits of more than a moment."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm

_DELAY_S, _TERMINAL_PERIOD_S, _LOG_PERIOD_S = 2.0, 0.5, 5.0


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share of the work that is done, from 0 to 1. It writes to standard error."""
    with tqdm(
        total=1.0,
        desc=label,
        bar_format="{desc}: {percentage:3.0f}%, {remaining} left",
        delay=_DELAY_S,
        mininterval=_TERMINAL_PERIOD_S if sys.stderr.isatty() else _LOG_PERIOD_S,
        miniters=0,
        smoothing=0.0,
        leave=False,
    ) as bar:
        yield lambda share: bar.update(min(share, 1.0) - bar.n)


def say(line: str) -> None:
    """Print a line of results, clear of any progress that is on show."""
    tqdm.write(line)
    sys.stdout.flush()
