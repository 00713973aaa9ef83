"""Progress and the time left, for waits of more than a moment."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator

from tqdm import tqdm

Report = Callable[[float], None]
"""Takes the share of some work that is done, from 0 to 1."""
_DELAY_S, _TERMINAL_PERIOD_S, _LOG_PERIOD_S = 2.0, 0.5, 5.0
_NEGLIGIBLE_SHARE = 0.01


@contextlib.contextmanager
def progress(label: str) -> Iterator[Report]:
    """Shows what is reported on standard error."""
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

        def report(share: float) -> None:
            if not bar.n and share < _NEGLIGIBLE_SHARE:
                # The time so far went into setting up, and says nothing about the rest.
                bar.unpause()
            bar.update(min(share, 1.0) - bar.n)

        yield report


def tracked[T](items: Iterable[T], label: str) -> Iterator[T]:
    """The items, with progress through them on show."""
    listed = list(items)
    with progress(label) as report:
        for done, item in enumerate(listed, 1):
            yield item
            report(done / len(listed))


def unreported(share: float) -> None:
    """The ``Report`` of work whose progress is not shown."""


def part(report: Report, start: float, size: float, whole: float) -> Report:
    """The ``Report`` of the items from ``start`` to ``start + size``, out of ``whole``."""
    return lambda share: report((start + share * size) / whole)


def say(line: str) -> None:
    """Print a line of results, clear of any progress that is on show."""
    tqdm.write(line)
    sys.stdout.flush()
