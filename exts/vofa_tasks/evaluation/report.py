"""One self-contained HTML page about an evaluation, or a comparison of several."""

from __future__ import annotations

import itertools
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vofa_sim2real.viewing.causes import advice
from vofa_sim2real.viewing.page import render_page
from vofa_tasks import suites
from vofa_tasks.evaluation import charts
from vofa_tasks.evaluation.comparison import Comparison
from vofa_tasks.evaluation.diagnosis import diagnose, sliding_force
from vofa_tasks.evaluation.measures import in_words
from vofa_tasks.evaluation.paper import paper_rate
from vofa_tasks.evaluation.results import Cell, EpisodeResult, Evaluation

_MAX_CLIPS, _MAX_CLIPS_COMPARED, _MAX_FAILURES, _MAX_NAMED_CELLS = 5, 2, 500, 4
_GPU_BACKENDS = ("newton_mjwarp", "isaacsim_physx")


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]


def replay_command(evaluation: Evaluation, result: EpisodeResult) -> str:
    """The command that runs one episode again, on a CPU exactly as it went, and writes its animation."""
    count = next(len(cell.results) for cell in evaluation.cells if cell.name == result.cell)
    source = "--suite" if evaluation.suite in (*suites.SUITES, "controller") else "--scenario"
    words = ["vofa", "demo", "--policy", evaluation.policy, source, evaluation.suite, "--episodes", str(count)]
    words += ["--task", evaluation.task] if evaluation.task else []
    words += ["--seed", str(evaluation.seed), f"--replay={result.cell}:{result.index}", *evaluation.overrides]
    return shlex.join(words)


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def _interval(cell: Cell) -> str:
    return f"{100 * cell.interval[0]:.1f} to {_percent(cell.interval[1])}"


def _by_cause(results: Sequence[EpisodeResult]) -> dict[str, list[EpisodeResult]]:
    """The failures, commonest cause first."""
    groups = defaultdict(list)
    for result in results:
        if result.outcome != "success":
            groups[diagnose(result)].append(result)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _verdict(evaluation: Evaluation, causes: dict[str, list[EpisodeResult]]) -> str:
    overall = evaluation.overall
    count, successes = len(overall.results), sum(result.outcome == "success" for result in overall.results)
    unit = (
        "walk" if evaluation.stage == "controller" else "job" if overall.job_counts.get("jobs") == count else "episode"
    )
    tally = f"{successes:,} of {count:,} {unit}{'s' * (count > 1)} ({_percent(overall.rate())})"
    if not causes:
        return f"The {evaluation.stage} succeeded in {tally}."
    cause, failures = next(iter(causes.items()))
    which = "the only" if len(causes) == 1 else "the commonest"
    return f"The {evaluation.stage} succeeded in {tally}; {which} kind of failure is “{cause}”, in {len(failures):,}."


def _evidence(cause: str, failures: Sequence[EpisodeResult], evaluation: Evaluation) -> str:
    """Where a cause struck and, for stalls, against what force."""
    names = list(dict.fromkeys(result.cell for result in failures))
    where = ", ".join(names) if len(names) <= _MAX_NAMED_CELLS else f"{len(names)} cells"
    sentences = [f"It happened in {where}."] if len(evaluation.cells) > 1 else []
    if cause == "stalled":
        forces = [sliding_force(result) for result in failures]
        needed = " to ".join(dict.fromkeys(f"{force:.0f}" for force in (min(forces), max(forces))))
        sentences.append(f"Sliding the box takes {needed} N.")
        if delivered := [sliding_force(r) for r in evaluation.overall.results if r.cause == "arrived"]:
            sentences.append(f"The most that a delivered box took is {max(delivered):.0f} N.")
    return " ".join(sentences)


def _describe(result: EpisodeResult) -> str:
    cause = diagnose(result)
    if cause == "stalled":
        return f"stalled on a box that takes {sliding_force(result):.0f} N"
    return f"{cause}. {result.job.reason.rstrip('.')}" if result.job and result.job.reason else cause


def _rates(evaluation: Evaluation) -> Table:
    table = Table(["Cell", "Episodes", "Success", "95% interval"], [])
    papers = [paper_rate(evaluation.stage, evaluation.suite, cell.name) for cell in evaluation.rows]
    table.header.extend(["The paper's"] * any(papers) + ["Fell before contact", "Fell after contact", "Other failures"])
    for cell, paper in zip(evaluation.rows, papers, strict=True):
        failures = [_percent(cell.rate(outcome)) for outcome in ("fall_before_contact", "fall_after_contact", "other")]
        compared = [f"{paper}%" if paper else "–"] * any(papers)
        table.rows.append([cell.name, len(cell.results), _percent(cell.rate()), _interval(cell), *compared, *failures])
    return table


def _means(evaluation: Evaluation) -> Table:
    overall, means = evaluation.overall.measures, [(cell.name, cell.measures) for cell in evaluation.rows]
    header = ["Cell", *(in_words(name, value)[0] for name, value in overall.items())]
    return Table(header, [[cell, *(in_words(n, m[n])[1] if n in m else "–" for n in overall)] for cell, m in means])


def _clips(evaluation: Evaluation, causes: dict[str, list[EpisodeResult]], most: int) -> list[EpisodeResult]:
    """Failures, taken from the causes in turn, and then the longest success."""
    filmed = [[result for result in failures if result.clip] for failures in causes.values()]
    failures = [result for turn in itertools.zip_longest(*filmed) for result in turn if result]
    successes = [result for result in evaluation.overall.results if result.clip and result.outcome == "success"]
    return failures[:most] + sorted(successes, key=lambda result: result.time)[-1:]


def _section(evaluation: Evaluation, most_clips: int) -> dict[str, Any]:
    """What the page says of one policy."""
    overall = evaluation.overall
    causes, pushes = _by_cause(overall.results), [result for result in overall.results if "mass" in result.scene]
    failures = list(itertools.chain(*causes.values()))
    jobs = [[cell.name, *cell.job_counts.values()] for cell in evaluation.rows if cell.job_counts]
    return {
        "evaluation": evaluation,
        "verdict": _verdict(evaluation, causes),
        "interval": _interval(overall),
        "causes": [
            (cause, len(each), advice(cause), _evidence(cause, each, evaluation)) for cause, each in causes.items()
        ],
        "clips": _clips(evaluation, causes, most_clips),
        "rates": _rates(evaluation),
        "jobs": Table(["Cell", "Jobs", "Reported done", "Harm", "False reports"], jobs),
        "means": _means(evaluation),
        "goal_map": pushes and charts.as_url(charts.goal_map(pushes)),
        "loads": pushes and charts.load_table(pushes),
        "failures": failures[:_MAX_FAILURES],
        "unlisted": max(len(failures) - _MAX_FAILURES, 0),
        "on_gpu": any(backend in evaluation.backend for backend in _GPU_BACKENDS),
    }


def _comparison_verdict(comparison: Comparison) -> str:
    (cells, differences), names = comparison.rows[-1], comparison.names
    if comparison.steps is not None:
        first, last = (f"{_percent(cells[i].rate())} at {names[i]}" for i in (0, -1))
        return f"Success went from {first} to {last}." if differences else f"Success is {first}."
    findings = {"better": "does better than", "worse": "does worse than", "no clear difference": "cannot be told from"}
    clauses = [f"{d.policy} {findings[d.finding]} {names[0]}, at {d.points}" for d in differences]
    return f"On the same {len(cells[0].results):,} episodes, {'; '.join(clauses)}."


def _differences(comparison: Comparison) -> Table:
    header = ["Cell", "Policy", "Success", "Against the first", "Only it succeeded", "Only the first did"]
    table = Table(header, [])
    for (first, *cells), differences in comparison.rows:
        table.rows.append([first.name, comparison.names[0], _percent(first.rate()), "–", "–", "–"])
        for cell, d in zip(cells, differences, strict=True):
            table.rows.append(
                [cell.name, d.policy, _percent(cell.rate()), f"{d.points}: {d.finding}", d.gained, d.lost]
            )
    return table


def render(results: Evaluation | Comparison) -> str:
    comparison = None
    if isinstance(results, Evaluation):
        sections = [_section(results, _MAX_CLIPS)]
    else:
        is_run = results.steps is not None
        sections = [_section(each, _MAX_CLIPS_COMPARED) for each in results.evaluations[-1 if is_run else 0 :]]
        comparison = {
            "verdict": _comparison_verdict(results),
            "curve": is_run and charts.as_url(charts.learning_curve(results)),
            "table": _differences(results),
        }
    template = Path(__file__).with_suffix(".html")
    return render_page(template, sections=sections, comparison=comparison, describe=_describe, replay=replay_command)
