import sys
from pathlib import Path

import pytest

# The helpers are imported by name, here and in the processes that the tests start.
sys.path.insert(0, str(Path(__file__).parent / "support"))

import stand_ins


@pytest.fixture
def bundle(tmp_path):
    return stand_ins.write(tmp_path / "bundle")
