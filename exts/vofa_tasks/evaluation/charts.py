"""The report's pictures of many episodes at once."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from vofa_sim2real.viewing.page import png_url
from vofa_tasks.evaluation.comparison import Comparison
from vofa_tasks.evaluation.results import EpisodeResult

GOOD, BAD, _INK = "#2b7bba", "#e8590c", "#343a40"
_MAX_BINS, _EPISODES_PER_BIN = 6, 8
_MAX_CURVES = 8


def as_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150)
    return png_url(buffer.getvalue())


def goal_map(results: Sequence[EpisodeResult]) -> Figure:
    """Equal dots in a shuffled order, so that neither outcome covers more than its share."""
    shuffled = [results[index] for index in np.random.default_rng(0).permutation(len(results))]
    goals, won = np.array([r.scene["goals"][-1] for r in shuffled]), [r.outcome == "success" for r in shuffled]
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.scatter(goals[:, 0], goals[:, 1], c=np.where(won, GOOD, BAD), s=np.clip(8000 / len(won), 4, 30), linewidths=0)
    (start,) = axes.plot(0, 0, ">", color=_INK, markersize=10, label="robot's start")
    axes.set(xlabel="ahead (m)", ylabel="left (m)")
    axes.set_aspect("equal", adjustable="datalim")
    labels = {GOOD: f"{sum(won):,} succeeded", BAD: f"{won.count(False):,} failed"}
    dots = [Line2D([], [], marker="o", linestyle="", color=colour, label=label) for colour, label in labels.items()]
    figure.legend(handles=[*dots, start], loc="outside lower center", ncols=3, frameon=False, columnspacing=0.5)
    return figure


class Tile(NamedTuple):
    successes: int
    episodes: int
    colour: str


class LoadTable(NamedTuple):
    """Labels give the range that was really run. ``tiles[friction][mass]`` is ``None`` where nothing was."""

    masses: list[str]
    frictions: list[str]
    tiles: list[list[Tile | None]]


def _bins(values: np.ndarray, digits: int) -> tuple[np.ndarray, list[str]]:
    """Each value's bin and each bin's label. Bins are equally wide, but none spans a wide gap in the values."""
    count = min(_MAX_BINS, max(round(math.sqrt(len(values) / _EPISODES_PER_BIN)), 1))
    ordered = np.unique(values)
    gaps = np.diff(ordered)
    gap_ends = ordered[1:][gaps > np.ptp(values) / _MAX_BINS]
    edges = np.linspace(ordered[0], ordered[-1], count + 1)[1:-1]
    _, index = np.unique(np.digitize(values, np.union1d(edges, gap_ends)), return_inverse=True)
    spans = [(values[index == i].min(), values[index == i].max()) for i in range(index.max() + 1)]
    return index, [" to ".join(dict.fromkeys(f"{end:.{digits}f}" for end in span)) for span in spans]


def load_table(results: Sequence[EpisodeResult]) -> LoadTable:
    won = np.array([result.outcome == "success" for result in results])
    column, masses = _bins(np.array([result.scene["mass"] for result in results]), 1)
    row, frictions = _bins(np.array([result.scene["friction"] for result in results]), 2)

    def tile(outcomes: np.ndarray) -> Tile | None:
        if not len(outcomes):
            return None
        # The palette's pale middle part, on which black text can be read.
        return Tile(int(outcomes.sum()), len(outcomes), to_hex(colormaps["RdYlBu"](0.2 + 0.6 * outcomes.mean())))

    tiles = [[tile(won[(row == j) & (column == i)]) for i in range(len(masses))] for j in range(len(frictions))]
    return LoadTable(masses, frictions[::-1], tiles[::-1])


def learning_curve(comparison: Comparison) -> Figure:
    assert comparison.steps is not None
    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    *parts, whole = [cells for cells, _ in comparison.rows]
    for cells in parts if len(parts) <= _MAX_CURVES else ():
        # Matplotlib reads what stands between dollar signs as mathematics.
        label = cells[0].name.replace("$", r"\$")
        axes.plot(comparison.steps, [100 * cell.rate() for cell in cells], linewidth=1, label=label)
    axes.plot(comparison.steps, [100 * cell.rate() for cell in whole], "o-", color=_INK, label="all episodes")
    low, high = 100 * np.array([cell.interval for cell in whole]).T
    axes.fill_between(comparison.steps, low, high, color=_INK, alpha=0.15, linewidth=0, label="95% interval")
    axes.set(xlabel="training steps", ylabel="success (%)", ylim=(-2, 102))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.legend(frameon=False)
    return figure
