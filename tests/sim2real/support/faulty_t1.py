"""The simulated T1 with faults to switch on, a log of what reached it, and an OptiTrack server beside it."""

import contextlib
import dataclasses
import json
import math
import os
import socket
import struct
import threading
import time
from types import SimpleNamespace

import numpy as np

from vofa_sim2real.core import t1
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.sim import wire
from vofa_sim2real.sim.firmware import PREPARE_POSE
from vofa_sim2real.sim.robot import SimulatedT1

DOMAIN = 37
ROOM = Pose(1.0, 2.0, math.pi / 2)
"""Where the robot starts in motion capture's frame."""


class FaultyT1(SimulatedT1):
    """``hoisted`` hangs the robot, damped and at rest, in that pose."""

    def __init__(self, fault="", hoisted=None):
        self._fault = fault
        self._log, self._mode_requests, self._calls = [], [], 0
        self._hand_force = 0.0
        rng = np.random.default_rng(0)
        episode = draw(Scenario(box={"position": [5, 0]}, sensors={"command_delay": 0, "frame_loss": 0.9}), rng)
        self._hoisted = hoisted
        super().__init__(episode, rng, DOMAIN, PREPARE_POSE if hoisted is None else hoisted)
        threading.Thread(target=self._stream_mocap, daemon=True).start()

    def pid(self):
        return os.getpid()

    def commands_heard(self):
        return len(self._log)

    def set_fault(self, fault):
        """Returns how many commands had arrived by then."""
        self._fault = fault
        return len(self._log)

    def select_mode(self, mode):
        """As the operator does with the remote."""
        # The first tick damps a hoisted robot, and would undo this.
        while self._world.time == 0.0:
            time.sleep(0.001)
        self._firmware.change_mode(mode)

    def mode(self):
        return int(self._firmware.mode)

    def press_on_hands(self, newtons):
        """Pushes the hands backwards, from now on."""
        self._hand_force = newtons

    def by_name(self):
        """Each joint's angle and its motor's target and gains, looked up by name in MuJoCo."""
        model, data = self._world.model, self._world.data
        with self._lock:
            return {
                name: (data.joint(name).qpos[0], data.actuator(name).ctrl[0], *-model.actuator(name).biasprm[1:3])
                for name in t1.JOINT_NAMES
            }

    def heard(self):
        """All that has come over the wire. ``q``, ``kp``, ``kd`` and the true ``angles`` have a row per command."""
        log = list(self._log)
        fields = np.array([entry[2] for entry in log]).reshape(-1, t1.NUM_JOINTS, 5).transpose(2, 0, 1)
        return SimpleNamespace(
            **dict(zip(("q", "kp", "kd", "dq", "tau"), fields, strict=True)),
            times=np.array([entry[0] for entry in log]),
            types={entry[1] for entry in log},
            angles=np.array([entry[3] for entry in log]),
            mode_requests=[mode for mode, _ in self._mode_requests],
            commands_before_requests=[count for _, count in self._mode_requests],
            calls=self._calls,
        )

    def _tick(self, tick):
        world = self._world
        if self._hoisted is not None:
            if tick == 0:
                self._firmware.change_mode(0)
                world.model.opt.gravity[:] = 0.0
                world.model.geom_contype[:] = 0
            world.data.qpos[:7], world.data.qvel[:6] = (0, 0, 1, 1, 0, 0, 0), 0.0
        world.trunk.xfrc_applied[1] = 400.0 if self._fault == "knocked over" and not world.has_fallen else 0.0
        for name, tip in zip(t1.HANDS, t1.HAND_TIPS, strict=True):
            hand = world.data.body(name)
            if self._hand_force or hand.xfrc_applied.any():
                wanted = np.append(Pose(0, 0, world.pose.yaw).to_parent((-self._hand_force / 2, 0)), 0.0)
                force = hand.xfrc_applied[:3] + np.clip(wanted - hand.xfrc_applied[:3], -0.2, 0.2)
                lever = hand.xpos + hand.xmat.reshape(3, 3) @ tip - hand.xipos
                hand.xfrc_applied = [*force, *np.cross(lever, force)]
        super()._tick(tick)

    def _receive(self, command):
        rows = [(motor.q, motor.kp, motor.kd, motor.dq, motor.tau) for motor in command.motor_cmd]
        self._log.append((time.monotonic(), command.cmd_type, rows, self._world.joint_pos))
        super()._receive(command)

    def _publish(self, state):
        if self._fault == "29 joints":
            state = dataclasses.replace(state, joint_pos=np.zeros(29), joint_vel=np.zeros(29))
        if self._fault == "NaN state":
            state.gyro[0] = np.nan
        if self._fault != "no state":
            super()._publish(state)

    def _answer(self, api, body):
        self._calls += 1
        if api == wire.CHANGE_MODE:
            self._mode_requests.append((json.loads(body)["mode"], len(self._log)))
            answers = {"refuses": (wire.REFUSED, ""), "does not answer": None, "only says so": (0, "")}
            if self._fault in answers:
                return answers[self._fault]
        return super()._answer(api, body)

    def _stream_mocap(self):
        """NatNet 3.0 by unicast, with y up: body 1 is the robot, and body 2 the box."""

        def packet(kind, payload):
            return struct.pack("<HH", kind, len(payload)) + payload

        def body(number, fix):
            x, y = ROOM.to_parent(fix.pose[:2]) + (1.0 if self._fault == "pose jumps" else 0.0)
            half = (ROOM.yaw + fix.pose.yaw) / 2
            pose = (x, 0.6, -y, 0.0, math.sin(half), 0.0, math.cos(half))
            return struct.pack("<I8fH", number, *pose, 0.001, self._fault != "pose lost")

        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind(("127.0.0.1", 1510))
        _, client = server.recvfrom(64)
        server.sendto(packet(1, struct.pack("256s8B", b"Motive", 2, 0, 0, 0, 3, 0, 0, 0)), client)
        while True:
            time.sleep(0.01)
            if self._fault != "pose frozen":
                bodies = b"".join(body(number, fix) for number, fix in enumerate(self.track(), start=1))
            with contextlib.suppress(OSError):
                server.sendto(packet(7, struct.pack("<4I", 0, 0, 0, 2) + bodies + bytes(16 + 42)), client)
