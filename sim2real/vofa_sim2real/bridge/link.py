"""The robot as the Booster SDK offers it: :class:`Sensors` only listens, and :class:`Motors` only commands."""

from __future__ import annotations

import contextlib
import enum
import json
import socket
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..core import t1
from ..core.errors import UserError
from ..core.geometry import Pose
from ..core.state import State
from .commands import DAMPING, Command
from .faults import Crashes, ModeError
from .pose import Fix

DISCOVERY_TIME = 10.0
"""Seconds allowed for DDS to find the robot."""
_MODE_CHANGE_TIME = 2.0
_RPC_TIMEOUT_MS = 500
_NO_ANSWER = 100


class Mode(enum.IntEnum):
    DAMPING = 0
    PREPARE = 1
    WALKING = 2
    CUSTOM = 3


def mode_name(mode: int) -> str:
    return next((known.name.lower() for known in Mode if known == mode), f"number {mode}")


class Network(NamedTuple):
    """Where the robot is: an interface of this machine, by name or address, and a DDS domain."""

    interface: str
    domain: int


def connect(network: Network) -> ModuleType:
    """Starts the SDK, which a process can do only once, and returns it."""
    try:
        import booster_robotics_sdk_python as sdk
    except ImportError as error:
        raise UserError(
            f"The Booster SDK cannot be imported ({error}). Install booster-robotics-sdk-python, which needs Linux."
        ) from None
    names = [name for _, name in socket.if_nameindex()]
    if network.interface not in names:
        try:
            socket.inet_pton(socket.AF_INET, network.interface)
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind((network.interface, 0))
        except OSError:
            raise UserError(
                f"'{network.interface}' is not an interface of this machine. "
                f"Give --network this machine's own address, or one of: {', '.join(names)}."
            ) from None
    sdk.ChannelFactory.Instance().Init(network.domain, network.interface)
    return sdk


class Sensors:
    """While entered, holds the newest of what the robot publishes, stamped on arrival by ``time.monotonic``."""

    def __init__(self, sdk: ModuleType, crashes: Crashes, on_remote: Callable[[Any], None]) -> None:
        self.sdk = sdk
        self.state: State
        self.states_received = 0
        self.odometer: Fix | None = None
        self._open = True

        def subscribe(kind: Any, name: str, callback: Callable[[Any], None]) -> Any:
            return kind(crashes.guard(name, lambda message: callback(message) if self._open else None))

        self._subscribers = [
            subscribe(sdk.B1LowStateSubscriber, "state", self._on_state),
            subscribe(sdk.B1OdometerStateSubscriber, "odometer", self._on_odometer),
            subscribe(sdk.B1RemoteControllerStateSubscriber, "remote", on_remote),
        ]

    def __enter__(self) -> Sensors:
        for subscriber in self._subscribers:
            subscriber.InitChannel()
        return self

    def __exit__(self, *_: object) -> None:
        # A callback still queued when its channel closes crashes the interpreter at exit, so let them drain.
        self._open = False
        time.sleep(0.1)
        for subscriber in self._subscribers:
            subscriber.CloseChannel()
        self._subscribers.clear()

    def _on_state(self, message: Any) -> None:
        # The message dies with this call, and a slow call makes every later state old: copy, and nothing more.
        imu = message.imu_state
        joints = np.array([(motor.q, motor.dq) for motor in message.motor_state_serial]).reshape(-1, 2)
        self.state = State(time.monotonic(), np.array(imu.rpy), np.array(imu.gyro), joints[:, 0], joints[:, 1])
        self.states_received += 1

    def _on_odometer(self, message: Any) -> None:
        self.odometer = Fix(time.monotonic(), Pose(message.x, message.y, message.theta))

    def wait_for_robot(self) -> None:
        """Returns once a T1 with the right joints is heard."""
        deadline = time.monotonic() + DISCOVERY_TIME
        while not self.states_received:
            if time.monotonic() > deadline:
                raise UserError(
                    f"No state came from the robot in {DISCOVERY_TIME:g} s. "
                    "Check that it is on, and that --network and --domain lead to it."
                )
            time.sleep(0.01)
        if (count := len(self.state.joint_pos)) != t1.NUM_JOINTS:
            raise UserError(
                f"This robot has {count} joints, but the bundle drives {t1.NUM_JOINTS}. Use a T1 with four-joint arms."
            )


class Motors:
    """Joint commands, which never block, and the firmware's mode, whose calls block for up to a few seconds."""

    def __init__(self, sdk: ModuleType) -> None:
        self._sdk = sdk
        self._publisher = sdk.B1LowCmdPublisher()
        self._publisher.InitChannel()
        self._message = sdk.LowCmd()
        self._message.cmd_type = sdk.LowCmdType.SERIAL
        self._message.motor_cmd = [sdk.MotorCmd() for _ in t1.JOINTS]
        self._client = sdk.B1LocoClient()
        self._client.Init()

    def close(self) -> None:
        self._publisher.CloseChannel()

    def write(self, command: Command) -> None:
        """Sends a command, which the SDK would do even if it held NaN."""
        values = np.column_stack([command.q, command.kp, command.kd])
        if values.shape != (t1.NUM_JOINTS, 3) or not np.isfinite(values).all():
            raise ValueError("a command must hold finite values for every joint")
        for index, (q, kp, kd) in enumerate(values.tolist()):
            motor = self._message.motor_cmd_at(index)
            motor.q, motor.kp, motor.kd = q, kp, kd
        if not self._publisher.Write(self._message):
            raise OSError("the SDK could not send a command")

    def mode(self) -> int | None:
        """The firmware's mode, or ``None`` if it does not answer."""
        try:
            return int(self._client.GetMode().mode)
        except RuntimeError:
            return None

    def wait_for_mode(self) -> int:
        """The firmware's mode, asking again as the first request is often lost."""
        deadline = time.monotonic() + DISCOVERY_TIME
        while (mode := self.mode()) is None:
            if time.monotonic() > deadline:
                raise UserError("The robot does not say which mode it is in. Check that its motion service is running.")
            time.sleep(0.05)
        return mode

    def change_mode(self, wanted: Mode) -> None:
        """Asks for a mode and reads it back. Raises :class:`ModeError` unless the firmware is then in it."""
        name, request = mode_name(wanted), json.dumps({"mode": int(wanted)})
        deadline = time.monotonic() + _MODE_CHANGE_TIME
        status = _NO_ANSWER
        while time.monotonic() < deadline:
            if status == _NO_ANSWER:
                status = self._client.SendApiRequest(self._sdk.LocoApiId.kChangeMode, request, _RPC_TIMEOUT_MS)
            if self.mode() == wanted:
                return
            if status not in (0, _NO_ANSWER):
                raise ModeError(f"the firmware refused {name} mode (status {status})")
            time.sleep(0.02)
        if status == _NO_ANSWER:
            raise ModeError(f"the firmware did not answer the request for {name} mode")
        raise ModeError(f"the firmware accepted {name} mode but did not enter it")

    def damp(self) -> None:
        """Sends damping, which acts at once in custom mode. It never raises, as :meth:`enter_damping` must follow."""
        with contextlib.suppress(OSError):
            self.write(DAMPING)

    def enter_damping(self) -> None:
        """Changes to damping mode, unless the firmware has the robot: it would drop one that is standing safely."""
        if self.mode() in (Mode.CUSTOM, None):
            self.change_mode(Mode.DAMPING)
