"""What the shipped policies are fine-tuned on when they are adapted to a user's scenario, and when that is kept."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from vofa_sim2real.core.episode import draw, episode_rng
from vofa_sim2real.core.scenario import Scenario
from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning import networks
from vofa_tasks.push.episodes import Episodes

OWN, DEFAULT = "your scenario", "the default scene"
Scores = dict[str, dict[str, float]]
"""Success rates ``before`` and ``after``, each on ``OWN`` and ``DEFAULT``."""


def _on_users_robot(scenario: Scenario, own: Sequence[Scenario], name: str) -> Scenario:
    hardware = {key: getattr(own[0], key) for key in ("robot", "camera", "head_payload")}
    return scenario.model_copy(update={"name": name, **hardware})


def require_trainable(own: Sequence[Scenario]) -> None:
    """Raise now what training would raise only after the shipped student had been measured."""
    robot = networks.robot(checkpoints.load("controller"))
    Episodes([draw(scene, episode_rng(0, scene.name, 0), robot) for scene in own], 1, "cpu", 1)


def default_scene(own: Sequence[Scenario]) -> list[Scenario]:
    return [_on_users_robot(Scenario(), own, "default")]


def mixed(own: Sequence[Scenario], old: Sequence[Scenario]) -> list[Scenario]:
    """Half the user's scenes and half the recipe's, which keep the policy from forgetting. The user's come first."""
    repeats = max(round(len(old) / len(own)), 1)
    count = max(repeats * len(own), len(old))
    scenes = [scene.model_copy(update={"name": f"own {i + 1}"}) for i, scene in enumerate([*own] * repeats)]
    earlier = enumerate(itertools.islice(itertools.cycle(old), count))
    return scenes + [_on_users_robot(scene, own, f"old {i + 1}") for i, scene in earlier]


def is_accepted(scores: Scores) -> bool:
    return scores["after"][OWN] >= scores["before"][OWN]


def comparison(scores: Scores) -> str:
    lines = [f"{'Success on':20}{'before':>8}{'after':>8}"]
    lines += [f"{name:20}{scores['before'][name]:8.1%}{scores['after'][name]:8.1%}" for name in (OWN, DEFAULT)]
    if not is_accepted(scores):
        lines.append(
            "Adapting made it worse on your scenario, so the results and the bundle are the shipped student's, "
            "with its own camera. Try another --out with a larger --budget."
        )
    return "\n".join(lines)
