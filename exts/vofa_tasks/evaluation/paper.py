"""The paper's success rates, in percent (VOFA Tables I and II), by stage and cell."""

_CELLS = ("overall", "front", "lateral", "rear", "light", "medium", "heavy", "extra_heavy")
_RATES = {
    "teacher": (97.84, 98.12, 97.58, 97.34, 97.40, 98.22, 97.46, 87.92),
    "student": (91.38, 91.97, 91.40, 90.22, 93.50, 93.30, 89.16, 69.00),
}


def paper_rate(stage: str, suite: str, cell: str) -> float | None:
    """None where the paper has no such figure, as for a user's own cell that happens to share a name."""
    if stage not in _RATES or cell not in _CELLS or suite != ("directions" if cell in _CELLS[:4] else "masses"):
        return None
    return _RATES[stage][_CELLS.index(cell)]
