"""The robot as the Booster SDK offers it: :class:`Sensors` only listens, and :class:`Motors` only commands."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import UserError
from ..core.robot import RobotSpec
from ..core.state import State
from .commands import Command, damping, damping_ratios
from .faults import Crashes
from .health import MotorReport

DISCOVERY_TIME = 10.0
"""Seconds allowed for DDS to find the robot."""
LOOPBACK = "127.0.0.1"
PERCEPTION_BOARD = "192.168.10.102"
"""The address, inside the robot, of the board that has the camera. The firmware runs on the other."""
_REPORT_INTERVAL = 0.1
"""Seconds between readings of the motors' temperatures, which would slow every state's callback."""


class Network(NamedTuple):
    """Where the robot is: an interface of this machine, by name or address, and a DDS domain."""

    interface: str
    domain: int


def _is_own_address(address: str) -> bool:
    try:
        socket.inet_pton(socket.AF_INET, address)
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True


def default_interface() -> str:
    """The way to the firmware from either of the robot's own boards."""
    return PERCEPTION_BOARD if _is_own_address(PERCEPTION_BOARD) else LOOPBACK


def connect(network: Network) -> ModuleType:
    """Starts the SDK, which a process can do only once, and returns it."""
    try:
        import booster_robotics_sdk_python as sdk
    except ImportError as error:
        raise UserError(
            f"The Booster SDK cannot be imported ({error}). Install booster-robotics-sdk-python, which needs Linux."
        ) from None
    names = [name for _, name in socket.if_nameindex()]
    if network.interface not in names and not _is_own_address(network.interface):
        raise UserError(
            f"'{network.interface}' is not an interface of this machine. "
            f"Give --network this machine's own address, or one of: {', '.join(names)}."
        )
    sdk.ChannelFactory.Instance().Init(network.domain, network.interface)
    return sdk


class Sensors:
    """While entered, holds the newest of what the robot publishes, stamped on arrival by ``time.monotonic``."""

    def __init__(self, sdk: ModuleType, crashes: Crashes, on_remote: Callable[[Any], None]) -> None:
        self.sdk = sdk
        self.state: State
        self.states_received = 0
        self.on_motors: Callable[[MotorReport], None] = lambda report: None
        """Called ten times a second, on the SDK's thread."""
        self._reported_at = 0.0
        self._open = True

        def subscribe(kind: Any, name: str, callback: Callable[[Any], None]) -> Any:
            return kind(crashes.guard(name, lambda message: callback(message) if self._open else None))

        self._subscribers = [
            subscribe(sdk.B1LowStateSubscriber, "state", self._on_state),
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
        imu, motors, now = message.imu_state, message.motor_state_serial, time.monotonic()
        joints = np.array([(motor.q, motor.dq) for motor in motors]).reshape(-1, 2)
        self.state = State(now, np.array(imu.rpy), np.array(imu.gyro), joints[:, 0], joints[:, 1])
        self.states_received += 1
        if now - self._reported_at >= _REPORT_INTERVAL:
            self._reported_at = now
            # An ankle's two motors appear as themselves only in the parallel list, in the slots of its two joints.
            both = (motors, message.motor_state_parallel or motors)
            temperature, lost = np.max([[(motor.temperature, motor.lost) for motor in each] for each in both], axis=0).T
            self.on_motors(MotorReport(now, temperature, lost, np.array([m.tau_est for m in motors]), joints[:, 0]))

    def wait_for_robot(self, robot: RobotSpec, network: Network) -> None:
        """Returns once a T1 with the right joints is heard."""
        deadline = time.monotonic() + DISCOVERY_TIME
        while not self.states_received:
            if time.monotonic() > deadline:
                raise UserError(
                    f"No state came from the robot in {DISCOVERY_TIME:g} s, on {network.interface} and domain "
                    f"{network.domain}. Check that it is on, and that --network and --domain lead to it."
                )
            time.sleep(0.01)
        if (count := len(self.state.joint_pos)) != len(robot.joints):
            raise UserError(
                f"This robot has {count} joints, but the bundle drives {len(robot.joints)}. "
                "Use a T1 with four-joint arms."
            )


class Motors:
    """Joint commands, which never block."""

    def __init__(self, sdk: ModuleType, robot: RobotSpec) -> None:
        self._damping, self._damping_ratios = damping(robot), damping_ratios(robot)
        self._publisher = sdk.B1LowCmdPublisher()
        self._publisher.InitChannel()
        self._message = sdk.LowCmd()
        self._message.cmd_type = sdk.LowCmdType.SERIAL
        self._message.motor_cmd = [sdk.MotorCmd() for _ in robot.joints]

    def close(self) -> None:
        self._publisher.CloseChannel()

    def write(self, command: Command) -> None:
        """Sends a command, which the SDK would do even if it held NaN."""
        values = np.column_stack([command.q, command.kp, command.kd / self._damping_ratios])
        if not np.isfinite(values).all():
            raise ValueError("a command must hold finite values for every joint")
        for index, (q, kp, kd) in enumerate(values.tolist()):
            motor = self._message.motor_cmd_at(index)
            motor.q, motor.kp, motor.kd = q, kp, kd
        if not self._publisher.Write(self._message):
            raise OSError("the SDK could not send a command")

    def damp(self) -> None:
        """Sends damping, which acts at once in custom mode. It never raises, as the change of mode must follow."""
        with contextlib.suppress(OSError):
            self.write(self._damping)
