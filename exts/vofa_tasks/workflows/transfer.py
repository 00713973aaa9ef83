"""The recipe of ``vofa pipeline --from``, which carries trained policies over to another robot."""

from __future__ import annotations

from pathlib import Path

from vofa_tasks.learning import checkpoint as checkpoints
from vofa_tasks.learning.stages import STAGES

OVERRIDES = {
    "controller": {
        "env.curriculum.phases": "null",
        "agent.algorithm.lower.init_std": "0.22",
        "agent.algorithm.lower.learning_rate": "2e-4",
        "agent.algorithm.lower.desired_kl": "[0.02,0.004]",
        "agent.algorithm.lower.entropy": "[0.002,0.0]",
        "agent.algorithm.upper.init_std": "0.08",
        "agent.algorithm.upper.learning_rate": "2e-4",
    },
    "teacher": {
        "env.curriculum.phases": "null",
        "agent.algorithm.clone_iterations": "0",
        "agent.algorithm.last_phase": "0.0",
        "agent.algorithm.ppo.init_std": "[0.16,0.16,0.16,0.1,0.1,0.2,0.16,0.16,0.16,0.2,0.16,0.16,0.16]",
        "agent.algorithm.ppo.max_std": "[0.2,0.07]",
        "agent.algorithm.ppo.desired_kl": "[0.016,0.003]",
        "agent.algorithm.ppo.learning_rate": "1.5e-4",
    },
    "student": {"agent.algorithm.teacher_until": "0.08", "agent.algorithm.learning_rate": "[1e-3,3e-5]"},
}
"""The networks have been through the default recipe's earlier phases, and need less exploration than new ones."""


def copy_path(pipeline: Path, stage: str) -> Path:
    """A pipeline keeps a copy of each policy that it starts from, to continue whatever becomes of the original."""
    return pipeline / "start" / f"{stage}.pt"


def missing_copies(source: Path, pipeline: Path) -> dict[Path, checkpoints.Checkpoint]:
    missing = [name for name in STAGES if not copy_path(pipeline, name).exists()]
    return {copy_path(pipeline, name): checkpoints.load(source / f"{name}.pt", name) for name in missing}
