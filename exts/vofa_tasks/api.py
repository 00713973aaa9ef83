"""The Python interface. See docs/extending.md."""

from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.errors import UserError
from vofa_tasks.evaluation.evaluate import evaluate
from vofa_tasks.evaluation.policies import load_policy
from vofa_tasks.evaluation.report import render as render_report
from vofa_tasks.workflows.export import export_bundle

__all__ = ["UserError", "evaluate", "export_bundle", "load_bundle", "load_policy", "render_report"]
