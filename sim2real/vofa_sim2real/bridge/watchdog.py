"""A process that outlives the control process, and damps the robot if that dies or hangs.

The firmware seems to hold the last command for ever, and the last command of a walking robot is half a step.
"""

from __future__ import annotations

import contextlib
import json
import select
import signal
import socket
import subprocess
import sys

from ..core.errors import UserError
from ..core.robot import RobotSpec
from .faults import Fault, Interruption, ModeError
from .link import DISCOVERY_TIME, Motors, Network, connect
from .modes import Modes

SILENCE = 0.2
"""Seconds without a heartbeat after which the robot is damped."""
_BEAT, _DISARM, _READY, _FIRED = b".", b"d", b"r", b"!"


class Watchdog:
    """The control process's end. The first :meth:`beat` arms the watchdog, and only :meth:`disarm` stands it down."""

    def __init__(self, network: Network, robot: RobotSpec) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = json.dumps([theirs.fileno(), network, robot.to_dict(), SILENCE])
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        """Returns once the watchdog has reached the robot by itself."""
        answered = select.select([self._socket], [], [], 3 * DISCOVERY_TIME)[0]
        if not answered or self._socket.recv(1) != _READY:
            raise UserError("The watchdog process could not reach the robot. Check the network, and try again.")
        self._socket.setblocking(False)

    def beat(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(_BEAT)
        try:
            news = self._socket.recv(1)
        except BlockingIOError:
            return
        except OSError:
            news = b""
        if news == _FIRED:
            raise Fault(f"the control loop stalled for over {SILENCE:g} s")
        raise Interruption("the watchdog process has ended")

    def disarm(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(_DISARM)

    def close(self) -> None:
        self._socket.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2.0)


def _must_fire(bridge: socket.socket, silence: float) -> bool:
    armed = False
    while select.select([bridge], [], [], silence if armed else None)[0]:
        try:
            news = bridge.recv(4096)
        except OSError:
            news = b""
        if not news:
            return armed
        armed = not news.endswith(_DISARM)
    return True


def _watch(bridge: socket.socket, network: Network, robot: RobotSpec, silence: float) -> None:
    # A service manager signals every process of a job, and this one must see the others out.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    sdk = connect(network)
    motors, modes = Motors(sdk, robot), Modes(sdk)
    with contextlib.closing(motors):
        modes.wait_for_current()
        with contextlib.suppress(OSError):
            bridge.send(_READY)
        if _must_fire(bridge, silence):
            with contextlib.suppress(OSError):
                bridge.send(_FIRED)
            motors.damp()
            modes.enter_damping()
            print("Watchdog: the control process fell silent, so the robot was damped.", file=sys.stderr)


if __name__ == "__main__":
    descriptor, where, spec, limit = json.loads(sys.argv[1])
    try:
        _watch(socket.socket(fileno=descriptor), Network(*where), RobotSpec.from_dict(spec), limit)
    except (UserError, ModeError) as failure:
        sys.exit(f"Watchdog: {failure}")
