"""For code that runs on NumPy's arrays and on torch's alike, without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np

Values: TypeAlias = Any
"""A number, a NumPy array or a torch tensor."""


def namespace(values: Values) -> Any:
    """The module whose functions apply to ``values``."""
    return np if isinstance(values, np.ndarray | np.generic | float | int) else sys.modules["torch"]
