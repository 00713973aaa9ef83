"""Changes of mode against a stand-in for the SDK's client, in simulated time."""

import json
from types import SimpleNamespace

import pytest

from vofa_sim2real.bridge import modes
from vofa_sim2real.bridge.faults import ModeError
from vofa_sim2real.bridge.modes import Mode, Modes, version_warning


class Client:
    """Times its calls as the SDK does. With no service, any of them waits 5 s."""

    def __init__(self, *, mode=Mode.CUSTOM, status=0, obeys=True, min_interval=0.0, absent_until=0.0, unknown=0):
        self.mode, self.status, self.obeys = mode, status, obeys
        self.min_interval, self.absent_until, self.unknown = min_interval, absent_until, unknown
        self.now, self.called_at, self.requests = 0.0, -1.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def Init(self):
        pass

    def WaitForService(self, milliseconds):
        self.now = max(self.now, min(self.absent_until, self.now + milliseconds / 1000))
        return self.now >= self.absent_until

    def _call(self):
        if self.now < self.absent_until:
            self.sleep(5.0)
            return 100
        too_soon, self.called_at = self.now - self.called_at < self.min_interval, self.now
        self.sleep(0.002)
        return 429 if too_soon else 0

    def GetMode(self):
        if status := self._call():
            raise RuntimeError(f"API call failed, code = {status}")
        self.unknown -= 1
        return SimpleNamespace(mode=-1 if self.unknown >= 0 else self.mode)

    def SendApiRequest(self, api, body, milliseconds):
        if status := self._call() or self.status:
            return status
        self.requests.append(json.loads(body)["mode"])
        self.mode = self.requests[-1] if self.obeys else self.mode
        return 0


@pytest.fixture
def connect(monkeypatch):
    def connect(**behaviour):
        client = Client(**behaviour)
        monkeypatch.setattr(modes, "time", client)
        return Modes(SimpleNamespace(LocoApiId=SimpleNamespace(kChangeMode=2000), B1LocoClient=lambda: client)), client

    return connect


@pytest.mark.parametrize("behaviour", [{}, {"min_interval": 0.25}, {"absent_until": 1.0}, {"unknown": 3}], ids=str)
def test_damping_mode_is_entered_promptly_on_awkward_firmware(connect, behaviour):
    link, client = connect(**behaviour)
    link.enter_damping()
    assert client.requests == [Mode.DAMPING] and client.now < 1.5


def test_the_error_value_is_no_mode(connect):
    link, _ = connect(unknown=1)
    assert [link.current(), link.current()] == [None, Mode.CUSTOM]


def test_a_robot_that_the_firmware_holds_is_not_dropped(connect):
    link, client = connect(mode=Mode.PREPARE)
    link.enter_damping()
    assert client.requests == []


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"status": 501}, "refused prepare mode"),
        ({"status": 429}, "stayed too busy"),
        ({"absent_until": 100.0}, "did not answer"),
        ({"obeys": False}, "did not enter it"),
    ],
)
def test_a_change_that_fails_says_why_in_good_time(connect, behaviour, message):
    link, client = connect(**behaviour)
    with pytest.raises(ModeError, match=message):
        link.change(Mode.PREPARE)
    assert client.now < 3.0


def test_only_old_or_unknown_firmware_gets_a_warning():
    assert [version_warning(version) for version in ("1.7.2", "v1.10.0.3-release", "2.0")] == [None] * 3
    assert "is v1.4.1" in version_warning("v1.4.1") and "does not give" in version_warning(None)
