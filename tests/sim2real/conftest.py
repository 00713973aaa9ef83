import contextlib
import functools
import sys
from pathlib import Path

import pytest

# The helpers are imported by name, here and in the processes that the tests start.
sys.path.insert(0, str(Path(__file__).parent / "support"))

import stand_ins


@pytest.fixture
def bundle(tmp_path):
    return stand_ins.write(tmp_path / "bundle")


@pytest.fixture
def lockstep(monkeypatch, tmp_path):
    from lockstep import Lockstep

    return functools.partial(Lockstep, monkeypatch, tmp_path)


@pytest.fixture(scope="session")
def isolation():
    """The module ``rig``, on a system where DDS can be kept off the network."""
    for package in ("booster_robotics_sdk_python", "cyclonedds"):
        pytest.importorskip(package)
    import rig

    if not rig.can_isolate():
        pytest.skip("this system allows no network namespace, and DDS must not run outside one")
    return rig


@pytest.fixture
def rig(isolation, tmp_path):
    with contextlib.closing(isolation.Rig(tmp_path)) as rig:
        yield rig
