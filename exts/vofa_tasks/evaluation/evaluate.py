"""Evaluates a policy on a suite or a scenario file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_sim2real.core.scenario import Scenario, outside
from vofa_tasks import suites
from vofa_tasks.evaluation.policies import Policy, load_policy
from vofa_tasks.evaluation.results import Cell, Evaluation
from vofa_tasks.learning.machine import one_torch_thread
from vofa_tasks.learning.stages import STAGES

MAX_EPISODES = 100_000


def check_counts(episodes: int, seed: int) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"--episodes is {episodes}; give 1 to {MAX_EPISODES:,} for each cell.")
    if not 0 <= seed < 2**31:
        raise UserError(f"--seed is {seed}; give 0 to {2**31 - 1}.")


def chosen[T: Any](items: Sequence[T], names: Sequence[str] | None) -> list[T]:
    """The cells with these names, or all of them."""
    known = [item.name for item in items]
    for name in names or ():
        if name not in known:
            raise UserError(f"There is no cell '{name}'; choose from {', '.join(known)}.")
    return [item for item in items if not names or item.name in names]


def evaluate(
    policy: str | Path = "student",
    suite: str | Path | None = None,
    episodes: int = 100,
    seed: int = 0,
    *,
    cells: Sequence[str] | None = None,
    overrides: Sequence[str] = (),
    device: str | None = None,
    on_cell: Callable[[Cell], None] = lambda cell: None,
) -> Evaluation:
    """Run ``episodes`` episodes of each cell.

    Args:
        policy: A stage's name for the shipped policy, a checkpoint, or a bundle's folder, which runs in plain MuJoCo.
        suite: A suite's name or a scenario file. By default ``directions``, or ``controller`` for a controller.
        cells: Which of its cells to run; by default all.
        overrides: Tokens such as ``physics=newton_mjwarp``.
        on_cell: Called with each cell as it finishes.
    """
    check_counts(episodes, seed)
    if not (isinstance(policy, str) and policy in STAGES) and Path(policy).is_dir():
        if overrides or device or suite == "controller":
            raise UserError(
                "A bundle runs in plain MuJoCo, on pushing scenarios and without overrides; give a checkpoint."
            )
        suite, bundle = suite or "directions", load_bundle(policy)
        stage, backend = "student", "plain MuJoCo"
        digest = (
            bundle.manifest.provenance.get("stages", {})
            .get("student", {})
            .get("hash", bundle.manifest.files["policy.pt"])
        )
        from vofa_tasks.evaluation import plain

        running: Iterator[Cell] = (
            Cell(s.name, plain.run_cell(bundle.path, s, episodes, seed), outside(s, bundle.trained_on))
            for s in chosen(suites.load(suite), cells)
        )
    else:
        loaded = load_policy(policy)
        suite = suite or ("controller" if loaded.stage == "controller" else "directions")
        if suite == "controller":
            loaded = loaded.ancestor("controller")
        elif loaded.stage == "controller":
            raise UserError("A controller does not push boxes; use --suite controller, or a teacher or student.")
        scenarios = None if suite == "controller" else chosen(suites.load(suite), cells)
        from vofa_tasks.physics.presets import backend_name

        stage, digest, backend = loaded.stage, loaded.hash, backend_name(loaded.env_cfg(overrides).sim.physics)
        options = {"overrides": overrides, "launcher_args": launcher_args(device)}
        running = _isaac_lab_cells(loaded, scenarios, cells, episodes, seed, options)
    finished = []
    # Sums round differently over different numbers of threads, and a walking robot amplifies the difference.
    with one_torch_thread():
        for cell in running:
            on_cell(cell)
            finished.append(cell)
    return Evaluation(str(policy), stage, digest, str(suite), seed, backend, list(overrides), finished)


def launcher_args(device: str | None) -> dict[str, Any]:
    return {"device": device, "device_explicit": True} if device else {}


def _isaac_lab_cells(
    policy: Policy,
    scenarios: list[Scenario] | None,
    names: Sequence[str] | None,
    count: int,
    seed: int,
    options: dict[str, Any],
) -> Iterator[Cell]:
    from vofa_tasks.evaluation import pushing, walking

    if scenarios is None:
        for walk in chosen(walking.WALKS, names):
            yield Cell(walk.name, walking.run_walk(policy, walk, count, seed, **options))
    for scenario in scenarios or ():
        results = pushing.run_cell(policy, scenario, count, seed, **options)
        yield Cell(scenario.name, results, policy.outside(scenario))
