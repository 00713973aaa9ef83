"""Runs ``vofa-robot`` on a terminal of its own, against a simulated T1, in a network namespace of their own.

Both processes are forked from a server that has already imported the bridge. Its limits on timing are lifted here, so
that a busy machine fails no test; test_session.py checks them in simulated time.
"""

import contextlib
import ctypes
import math
import multiprocessing
import os
import sys
import time
import types
from concurrent.futures import wait
from multiprocessing.managers import BaseManager
from pathlib import Path

import fake_zed
from faulty_t1 import DOMAIN, FaultyT1, set_alias

from vofa_sim2real import cli
from vofa_sim2real.bridge import app, clock, depth, link, monitor, pose, recording, session, watchdog
from vofa_sim2real.bridge.workers import WorkerProcesses, outlive_signals_but_not_parent
from vofa_sim2real.pilot import Pilot
from vofa_sim2real.sim.isolation import isolate

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["pytest", *(f"vofa_sim2real.{name}" for name in ("subcommands", "bridge.mocap", "sim.launch"))]
)
TIMEOUT = 180.0


class _RobotProcess(BaseManager):
    pass


_RobotProcess.register("FaultyT1", FaultyT1)


def _isolate_robot():
    assert isolate()
    outlive_signals_but_not_parent()


def _exit_with_isolation():
    sys.exit(0 if isolate() else 1)


def exit_code_of(function, *args):
    process = PROCESSES.Process(target=function, args=args)
    process.start()
    process.join(TIMEOUT)
    return process.exitcode


def can_isolate():
    return exit_code_of(_exit_with_isolation) == 0


def isolate_without_root():
    if os.getuid() == 0:
        os.setgid(65534)
        os.setuid(65534)
        ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as for a process that was started as this user
    before = Path("/proc/self/ns/net").readlink()
    sys.exit(3 if not isolate() else Path("/proc/self/ns/net").readlink() == before)


def check_default_interface():
    assert isolate()
    assert link.default_interface() == "127.0.0.1"
    set_alias("192.168.10.102")
    assert link.default_interface() == "192.168.10.102"


def _join_namespaces(pid):
    for kind in ("user", "net"):
        theirs = Path(f"/proc/{pid}/ns/{kind}")
        if theirs.readlink() != Path(f"/proc/self/ns/{kind}").readlink():
            with theirs.open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


class _AwaitedWorkers(WorkerProcesses):
    """The real processes, but the loop waits for each answer, so that a starved worker cannot stop the pilot."""

    def __call__(self, name, worker):
        submit = super().__call__(name, worker)
        return lambda request: wait([submit(request)]).done.pop()


def _bridge(robot_pid, terminal, folder, argv, silence, claims_arrival):
    if robot_pid is None:
        assert isolate()
    else:
        _join_namespaces(robot_pid)
    os.setsid()
    os.chdir(folder)
    descriptor = os.open(terminal, os.O_RDWR)
    for standard in range(3):
        os.dup2(descriptor, standard)
    sys.modules.update({"pyzed": types.SimpleNamespace(sl=fake_zed), "pyzed.sl": fake_zed})
    fake_zed.distance = math.inf
    session._RAMP_TIME, session._RAMP_SPEED = 0.4, 2.0
    monitor.MAX_STATE_AGE = clock.MAX_LOST_TIME = depth.MAX_AGE = math.inf
    watchdog.SILENCE, pose.MAX_AGE = silence, 1.0
    app.WorkerProcesses = _AwaitedWorkers
    if claims_arrival:
        Pilot.status = property(lambda pilot: "done" if pilot.scene.time > -math.inf else "working")
    code = cli.main(argv)
    sys.exit(code if "torch" not in sys.modules else "the bridge imported PyTorch")


class Rig:
    def __init__(self, folder):
        self.recording = folder / "run.mcap"
        self.robot = self.process = None
        self._output = b""
        self._exit = contextlib.ExitStack()

    def close(self):
        if self.process is not None:
            self.process.kill()
            self.process.join()
            # A killed SDK leaves its shared memory behind, under a name that holds its process id.
            owner = (self.process.pid & 0xFFFF).to_bytes(2, "little").hex(".")
            for path in Path("/dev/shm").glob(f"fast_datasharing_01.0f.??.??.{owner}.*"):
                path.unlink(missing_ok=True)
        print(self.output)
        self._exit.close()

    def switch_on(self, **robot):
        manager = _RobotProcess(ctx=PROCESSES)
        manager.start(_isolate_robot)
        self.robot = self._exit.enter_context(manager).FaultyT1(**robot)

    def launch(self, *argv, silence=TIMEOUT, claims_arrival=False):
        """Starts ``vofa-robot``, whose watchdog bears ``silence`` seconds. The pilot can be made to claim arrival."""
        if self.robot is None and argv[0] == "run":
            self.switch_on()
        argv = [*map(str, argv), "--record", str(self.recording), *["--domain", str(DOMAIN)] * (argv[0] == "run")]
        master, slave = os.openpty()
        os.set_blocking(master, False)
        self.terminal = self._exit.enter_context(os.fdopen(master, "r+b", buffering=0))
        self._exit.callback(os.close, slave)
        where = self.robot and self.robot.pid(), os.ttyname(slave), self.recording.parent
        self.process = PROCESSES.Process(target=_bridge, args=(*where, argv, silence, claims_arrival))
        self.process.start()

    def start(self, bundle, *options, **launch):
        """Goes as far as a running policy, by the keyboard."""
        self.launch("run", bundle, *options, **launch)
        self.answer("Ready", "x")
        self.answer("Standing", "r")
        self.expect("Running")

    @property
    def output(self):
        if self.process is not None and not self.terminal.closed:
            self._output += self.terminal.read(1 << 16) or b""
        return self._output.decode()

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, self.output
            time.sleep(0.01)

    def expect(self, text):
        self.wait_until(lambda: text in self.output or not self.process.is_alive())
        assert text in self.output

    def answer(self, prompt, keys):
        self.expect(prompt)
        self.terminal.write(keys.encode())

    def press(self, button):
        self.robot.use_remote(**{button: True})
        time.sleep(0.05)
        self.robot.use_remote()

    def press_until(self, button, condition):
        """The remote's topic is lossy."""
        self.wait_until(lambda: self.press(button) or condition())

    def wait_for_commands(self, count):
        wanted = self.robot.commands_heard() + count
        self.wait_until(lambda: self.robot.commands_heard() >= wanted or not self.process.is_alive())

    def finish(self):
        """The exit code."""
        self.wait_until(lambda: "Traceback" in self.output or not self.process.is_alive())
        assert "Traceback" not in self.output
        return self.process.exitcode

    def messages(self, topic):
        return [message for name, message in recording.read(self.recording) if name == topic]

    def steps(self, *phases):
        return [step for step in self.messages(recording.STEP) if not phases or step["phase"] in phases]
