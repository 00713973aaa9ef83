"""Evaluates a policy on a suite or a scenario file."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from vofa_sim2real.core.bundle import Bundle, load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario, outside
from vofa_tasks import suites
from vofa_tasks.common.progress import Report, part, unreported
from vofa_tasks.evaluation import plain
from vofa_tasks.evaluation.policies import Policy, load_policy
from vofa_tasks.evaluation.results import Cell, ClipQuota, Evaluation, check_counts, chosen
from vofa_tasks.learning.machine import available_cores, for_device, launcher_args, one_torch_thread
from vofa_tasks.learning.stages import STAGES


class Plan(NamedTuple):
    """What an evaluation runs, once its arguments have been checked."""

    source: Bundle | Policy
    suite: str | Path
    stage: str
    policy_hash: str
    scenarios: Sequence[Scenario] = ()
    in_plain: Sequence[Scenario] = ()
    """Those of them that run in plain MuJoCo."""


def plan(
    policy: str | Path,
    suite: str | Path | None,
    cells: Sequence[str] | None = None,
    overrides: Sequence[str] = (),
    device: str | None = None,
    task: str | None = None,
) -> Plan:
    """Loads what :func:`evaluate` is given, and raises :class:`UserError` for whatever does not fit."""
    source: Bundle | Policy
    if not (isinstance(policy, str) and policy in STAGES) and Path(policy).is_dir():
        if suite == "controller":
            raise UserError("A bundle runs on pushing scenarios; for --suite controller, give a checkpoint.")
        source, suite, stage = load_bundle(policy), suite or "directions", "student"
        made = source.manifest.provenance.get("stages", {}).get("student", {})
        digest = made.get("hash", source.manifest.files["policy.pt"])
    else:
        source = load_policy(policy, task=task)
        suite = suite or ("controller" if source.stage == "controller" else "directions")
        if suite == "controller":
            source = source if source.stage == "controller" else source.ancestor("controller")
        elif source.stage == "controller":
            raise UserError("A controller does not push boxes; use --suite controller, or a teacher or student.")
        stage, digest = source.stage, source.hash

    if suite == "controller":
        return Plan(source, suite, stage, digest)
    scenarios = chosen(suites.load(suite), cells)
    in_plain = [scenario for scenario in scenarios if isinstance(source, Bundle) or plain.is_needed(scenario)]
    if in_plain and stage != "student":
        raise UserError(
            f"'{in_plain[0].name}' is a job, or has a floor with softness, slope or steps, so it runs in plain "
            "MuJoCo, which takes only a student. Give one as --policy."
        )
    if in_plain and (task or device not in (None, "cpu") or set(overrides) - {"physics=mujoco_cpu"}):
        raise UserError(
            f"'{in_plain[0].name}' runs in plain MuJoCo, as bundles, jobs and floors with softness, slope or steps "
            "do. Leave out --task, --device and overrides, which are for Isaac Lab."
        )
    return Plan(source, suite, stage, digest, scenarios, in_plain)


def evaluate(
    policy: str | Path = "student",
    suite: str | Path | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    cells: Sequence[str] | None = None,
    overrides: Sequence[str] = (),
    device: str | None = None,
    task: str | None = None,
    on_cell: Callable[[Cell], None] = lambda cell: None,
    on_progress: Report = unreported,
) -> Evaluation:
    """Run ``episodes`` episodes of each cell.

    Bundles, jobs, and floors that Isaac Lab's tasks lack run in plain MuJoCo, in a process for each core.

    Args:
        policy: A stage's name for the shipped policy, a checkpoint, or a bundle's folder.
        suite: A suite's name or a scenario file. By default ``directions``, or ``controller`` for a controller.
        cells: Which of its cells to run; by default all.
        overrides: Tokens such as ``physics=newton_mjwarp``.
        task: The user's own task that the policy was trained on.
        on_cell: Called with each cell as it finishes.
        on_progress: Called with the share of the work that is done, from 0 to 1.
    """
    check_counts(episodes, seed)
    source, suite, stage, digest, scenarios, in_plain = plan(policy, suite, cells, overrides, device, task)
    overrides = for_device(overrides, device)
    options = {"overrides": overrides, "launcher_args": launcher_args(device)}
    if isinstance(source, Policy) and suite == "controller":
        running = _walks(source, cells, episodes, seed, options, on_progress)
    else:
        running = _pushes(source, scenarios, in_plain, episodes, seed, options, on_progress)
    finished = []
    # Sums round differently over different numbers of threads, and a walking robot amplifies the difference.
    with one_torch_thread(), contextlib.closing(running):
        for cell in running:
            on_cell(cell)
            finished.append(cell)
    backend = " and ".join(dict.fromkeys(cell.backend for cell in finished))
    return Evaluation(str(policy), stage, digest, str(suite), seed, backend, list(overrides), finished, task)


def _isaac_lab_backend(policy: Policy, options: dict[str, Any]) -> str:
    from vofa_tasks.physics.presets import backend_name

    return backend_name(policy.env_cfg(options["overrides"]).sim.physics)


def _walks(
    policy: Policy, names: Sequence[str] | None, count: int, seed: int, options: dict[str, Any], on_progress: Report
) -> Generator[Cell]:
    from vofa_tasks.evaluation import walking

    walks, backend = chosen(walking.WALKS, names), _isaac_lab_backend(policy, options)
    for done, walk in enumerate(walks):
        report = part(on_progress, sum(w.seconds for w in walks[:done]), walk.seconds, sum(w.seconds for w in walks))
        yield Cell(walk.name, walking.run_walk(policy, walk, count, seed, report, **options), backend=backend)


def _pushes(
    source: Bundle | Policy,
    scenarios: Sequence[Scenario],
    in_plain: Sequence[Scenario],
    count: int,
    seed: int,
    options: dict[str, Any],
    on_progress: Report,
) -> Generator[Cell]:
    """The scenarios ``in_plain`` run on a bundle in plain MuJoCo, and the others in Isaac Lab."""
    with contextlib.ExitStack() as stack:
        if in_plain:
            bundle = source if isinstance(source, Bundle) else stack.enter_context(exported(source))
            running = plain.run_cells(bundle, in_plain, count, seed, available_cores())
            stack.enter_context(contextlib.closing(running))
        for done, scenario in enumerate(scenarios):
            report = part(on_progress, done, 1, len(scenarios))
            if isinstance(source, Bundle) or scenario in in_plain:
                results, quota = [], ClipQuota()
                for result in itertools.islice(running, count):
                    results.append(result if quota.admits(result.cause) else replace(result, clip=None))
                    report(len(results) / count)
                notes = outside(scenario, bundle.trained_on, bundle.manifest.robot)
                yield Cell(scenario.name, results, notes, plain.BACKEND)
            else:
                from vofa_tasks.evaluation.pushing import run_cell

                results = run_cell(source, scenario, count, seed, report=report, **options)
                yield Cell(scenario.name, results, source.outside(scenario), _isaac_lab_backend(source, options))


@contextlib.contextmanager
def exported(student: Policy) -> Iterator[Bundle]:
    from vofa_tasks.learning.bundling import write_student

    with tempfile.TemporaryDirectory() as scratch:
        write_student(Path(scratch, "bundle"), student.checkpoint)
        yield load_bundle(Path(scratch, "bundle"))
