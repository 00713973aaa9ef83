"""The simulated T1 with faults to switch on, a log of what reached it, and an OptiTrack server beside it.

Use it only in a network namespace of its own.
"""

import contextlib
import fcntl
import json
import math
import os
import socket
import struct
import threading
import time
from types import SimpleNamespace

import numpy as np
from lockstep import in_room

from vofa_sim2real.core import t1
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim import wire
from vofa_sim2real.sim.robot import SimulatedT1

DOMAIN = 37
MOCAP_HOST = "192.0.2.1"
KNEE = t1.JOINT_NAMES.index(t1.T1.groups["knee"][0])
_SIOCSIFFLAGS, _SIOCSIFADDR = 0x8914, 0x8916


def set_alias(address):
    """Gives this namespace's loopback a second address, or with ``None`` takes that and its route away."""
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket(type=socket.SOCK_DGRAM) as control:
        if address is None:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16s24x", b"lo:1"))
        else:
            request = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(control, _SIOCSIFADDR, request)


class FaultyT1(SimulatedT1):
    def __init__(self, fault=""):
        self._fault = fault
        self._log, self._mode_requests, self._calls = [], [], 0
        rng = np.random.default_rng(0)
        super().__init__(draw(Scenario(box={"position": [5, 0]}, sensors={"frame_loss": 0.9}), rng), rng, DOMAIN)

    def pid(self):
        return os.getpid()

    def commands_heard(self):
        return len(self._log)

    def set_fault(self, fault):
        self._fault = fault

    def mode(self):
        return int(self._firmware.mode)

    def by_name(self):
        """Each joint's angle and its motor's target and gains, looked up by name in MuJoCo."""
        model, data, offsets = self._world.model, self._world.data, self._world.episode.encoder_offset
        with self._lock:
            return [
                (data.joint(name).qpos[0], data.actuator(name).ctrl[0] + offset, *-model.actuator(name).biasprm[1:3])
                for name, offset in zip(t1.JOINT_NAMES, offsets, strict=True)
            ]

    def heard(self):
        """All that has come over the wire. ``q``, ``kp`` and ``kd`` have a row per command."""
        fields = np.array(list(self._log)).reshape(-1, t1.NUM_JOINTS, 5).transpose(2, 0, 1)
        commands = dict(zip(("q", "kp", "kd", "dq", "tau"), fields, strict=True))
        return SimpleNamespace(**commands, mode_requests=self._mode_requests, calls=self._calls)

    def _receive(self, command):
        self._log.append([(motor.q, motor.kp, motor.kd, motor.dq, motor.tau) for motor in command.motor_cmd])
        super()._receive(command)

    def _publish(self, state, motors):
        if self._fault == "29 joints":
            motors = np.zeros(29, wire.MOTOR_STATE)
        elif self._fault == "hot knee":
            motors["temperature"][KNEE], motors["lost"][KNEE] = 71, 3
        super()._publish(state, motors)

    def _answer(self, api, body):
        """An ``awkward`` firmware is old, finds every third request too frequent, and often does not know its mode."""
        self._calls += 1
        if self._fault == "awkward":
            if api == wire.GET_ROBOT_INFO:
                return 0, super()._answer(api, body)[1].replace("simulated 1.7.2", "v1.4.0")
            if self._calls % 3 == 0:
                return 429, ""
            if self._calls % 4 == 0 and api == wire.GET_MODE:
                return 0, json.dumps({"mode": -1})
        if api == wire.CHANGE_MODE:
            self._mode_requests.append(json.loads(body)["mode"])
        return super()._answer(api, body)

    def connect_mocap(self):
        set_alias(MOCAP_HOST)
        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind((MOCAP_HOST, 1510))
        threading.Thread(target=self._stream_mocap, args=(server,), daemon=True).start()

    def unplug_mocap(self):
        set_alias(None)

    def _stream_mocap(self, server):
        """NatNet 3.0 by unicast, with y up: body 1 is the robot, and body 2 the box."""

        def packet(kind, payload):
            return struct.pack("<HH", kind, len(payload)) + payload

        def body(number, pose):
            x, y, yaw = in_room(pose)
            return struct.pack("<I8fH", number, x, 0.6, -y, 0.0, math.sin(yaw / 2), 0.0, math.cos(yaw / 2), 0.001, 1)

        _, client = server.recvfrom(64)
        server.sendto(packet(1, struct.pack("256s8B", b"Motive", 2, 0, 0, 0, 3, 0, 0, 0)), client)
        while True:
            time.sleep(0.01)
            bodies = body(1, self.track().pose) + body(2, self._world.box_pose(0))
            with contextlib.suppress(OSError):
                server.sendto(packet(7, struct.pack("<4I", 0, 0, 0, 2) + bodies + bytes(16 + 42)), client)
