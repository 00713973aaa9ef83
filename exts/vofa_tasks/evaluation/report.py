"""One self-contained HTML page about an evaluation."""

from __future__ import annotations

import base64
import io
import math
import shlex
from collections.abc import Iterator

import jinja2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from vofa_sim2real.core.judge import GOAL_RADIUS
from vofa_tasks import suites
from vofa_tasks.evaluation import plain
from vofa_tasks.evaluation.paper import paper_rate
from vofa_tasks.evaluation.results import EpisodeResult, Evaluation

_GOOD, _BAD, _ROBOT, _BOX = "#2b7bba", "#d9480f", "#495057", "#b5812f"
_MAX_PATHS, _MAX_FAILURES = 12, 500


def _can_replay(evaluation: Evaluation, result: EpisodeResult) -> bool:
    """``vofa demo`` replays pushes in Isaac Lab."""
    cell = next(cell for cell in evaluation.cells if cell.name == result.cell)
    return bool(result.paths) and cell.backend != plain.BACKEND


def replay_command(evaluation: Evaluation, result: EpisodeResult) -> str:
    """The command that runs one episode again, on a CPU exactly as it went, and writes its animation."""
    count = next(len(cell.results) for cell in evaluation.cells if cell.name == result.cell)
    source = "--suite" if evaluation.suite in suites.SUITES else "--scenario"
    words = ["vofa", "demo", "--policy", evaluation.policy, source, evaluation.suite, "--episodes", str(count)]
    words += ["--seed", str(evaluation.seed), f"--replay={result.cell}:{result.index}", *evaluation.overrides]
    return shlex.join(words)


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return base64.b64encode(buffer.getvalue()).decode()


def _goal_map(results: list[EpisodeResult]) -> Figure:
    figure = Figure((5, 4.4), layout="constrained")
    axes = figure.subplots()
    for won, colour, marker, label in ((True, _GOOD, ".", "success"), (False, _BAD, "x", "failure")):
        goals = np.array([r.scene["goals"][-1] for r in results if (r.outcome == "success") == won]).reshape(-1, 2)
        axes.scatter(goals[:, 0], goals[:, 1], c=colour, marker=marker, s=22, label=label)
    axes.plot(0, 0, ">", color=_ROBOT, markersize=10, label="robot's start")
    axes.set(xlabel="ahead (m)", ylabel="left (m)")
    axes.set_aspect("equal", adjustable="datalim")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _load_map(results: list[EpisodeResult]) -> Figure:
    figure = Figure((5, 4.4), layout="constrained")
    axes = figure.subplots()
    samples = np.array([(r.scene["mass"], r.scene["friction"]) for r in results])
    bins = [max(min(5, round(math.sqrt(len(results) / 8))), 1) if np.ptp(column) else 1 for column in samples.T]
    edges = [np.linspace(c.min() * 0.999, c.max() * 1.001, count + 1) for c, count in zip(samples.T, bins, strict=True)]
    counts, _ = np.histogramdd(samples, edges)
    wins, _ = np.histogramdd(samples, edges, weights=[r.outcome == "success" for r in results])
    rates = np.divide(100 * wins, counts, out=np.full_like(counts, np.nan), where=counts > 0)
    figure.colorbar(axes.pcolormesh(*edges, rates.T, cmap="RdYlBu", vmin=0, vmax=100), label="success (%)")
    for i, j in np.argwhere(counts):
        centre = (edges[0][i : i + 2].mean(), edges[1][j : j + 2].mean())
        colour = "black" if 25 < rates[i, j] < 80 else "white"
        axes.text(*centre, f"{wins[i, j]:.0f}/{counts[i, j]:.0f}", ha="center", va="center", color=colour, fontsize=8)
    axes.set(xlabel="mass (kg)", ylabel="friction")
    return figure


def _path(result: EpisodeResult) -> Figure:
    figure = Figure((2.6, 2.6))
    axes = figure.add_axes((0.13, 0.1, 0.85, 0.88))
    points = np.array(result.paths)
    for columns, colour in ((points[:, :2], _ROBOT), (points[:, 2:], _BOX)):
        axes.plot(*columns.T, color=colour)
        axes.plot(*columns[0], "o", color=colour)
    for goal in result.scene["goals"]:
        axes.add_patch(Circle(goal, GOAL_RADIUS, color=_GOOD if result.outcome == "success" else _BAD, alpha=0.35))
    for kind, style in (("obstacles", {"color": "0.7"}), ("boxes", {"color": _BOX, "fill": False})):
        for x, y, yaw, length, width, _ in result.scene[kind]:
            corner = (x - length / 2, y - width / 2)
            axes.add_patch(Rectangle(corner, length, width, angle=math.degrees(yaw), rotation_point="center", **style))
    axes.set_aspect("equal", adjustable="datalim")
    axes.tick_params(labelsize=7)
    return figure


def _shown_paths(results: list[EpisodeResult]) -> Iterator[EpisodeResult]:
    """Failures first, leaving room for a few successes, and taking from the cells in turn."""
    drawn = sorted((result for result in results if result.paths), key=lambda result: result.index)
    failures = [result for result in drawn if result.outcome != "success"][: _MAX_PATHS - 4]
    yield from failures
    yield from [result for result in drawn if result.outcome == "success"][: _MAX_PATHS - len(failures)]


def render(evaluation: Evaluation) -> str:
    overall = evaluation.overall
    pushes = [result for result in overall.results if "mass" in result.scene]
    failures = sorted((r for r in overall.results if r.outcome != "success"), key=lambda result: result.cause)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("report.html").render(
        evaluation=evaluation,
        rows=[*evaluation.cells, overall] if len(evaluation.cells) > 1 else evaluation.cells,
        paper=lambda cell: paper_rate(evaluation.stage, evaluation.suite, cell.name),
        maps=[_png(draw(pushes)) for draw in (_goal_map, _load_map) if pushes],
        paths=[(result, _png(_path(result))) for result in _shown_paths(pushes)],
        failures=failures[:_MAX_FAILURES],
        unlisted=max(len(failures) - _MAX_FAILURES, 0),
        replay=lambda result: replay_command(evaluation, result) if _can_replay(evaluation, result) else "",
    )
