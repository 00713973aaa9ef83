"""Runs ``vofa-robot`` on a terminal of its own, against a simulated T1, in a network namespace of their own.

Both processes are forked from a server that has already imported torch, which saves seconds in every test.
"""

import contextlib
import ctypes
import multiprocessing
import os
import sys
import time
import types
from multiprocessing.managers import BaseManager
from pathlib import Path

import fake_zed
from faulty_t1 import DOMAIN, FaultyT1

from vofa_sim2real import cli
from vofa_sim2real.bridge import recording, session, tasks
from vofa_sim2real.sim.isolation import isolate
from vofa_sim2real.sim.robot import outlive_signals_but_not_parent

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["pytest", *(f"vofa_sim2real.{name}" for name in ("subcommands", "bridge.mocap", "sim.launch"))]
)
TIMEOUT = 60.0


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


def _join_namespaces(pid):
    for kind in ("user", "net"):
        theirs = Path(f"/proc/{pid}/ns/{kind}")
        if theirs.readlink() != Path(f"/proc/self/ns/{kind}").readlink():
            with theirs.open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


def _bridge(robot_pid, terminal, argv, fault_file, focal_length, quick_ramp):
    _join_namespaces(robot_pid)
    os.setsid()
    descriptor = os.open(terminal, os.O_RDWR)
    for standard in range(3):
        os.dup2(descriptor, standard)
    sys.modules["pyzed"] = None
    if focal_length is not None:
        fake_zed.focal_length, fake_zed.fault = focal_length, fault_file.read_text
        sys.modules.update({"pyzed": types.SimpleNamespace(sl=fake_zed), "pyzed.sl": fake_zed})
    if quick_ramp:
        session._RAMP_TIME, session._RAMP_SPEED = 0.2, 3.0
    act, on_remote = tasks.Push.act, tasks.Controls.on_remote

    def slow_act(*args):
        time.sleep(0.05 if fault_file.read_text() == "slow policy" else 0.0)
        return act(*args)

    def raising_callback(*args):
        assert fault_file.read_text() != "callback raises"
        on_remote(*args)

    tasks.Push.act, tasks.Controls.on_remote = slow_act, raising_callback
    sys.exit(cli.main(argv))


class Rig:
    def __init__(self, folder):
        self.recording = folder / "run.mcap"
        self.robot = self.process = None
        self._output = b""
        self._fault_file = folder / "fault"
        self._fault_file.write_text("")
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

    def launch(self, *argv, focal_length=266.0, quick_ramp=True):
        """Starts ``vofa-robot``. With no focal length there is no ``pyzed``."""
        if self.robot is None:
            self.switch_on()
        argv = [*map(str, argv), "--record", str(self.recording), *["--domain", str(DOMAIN)] * (argv[0] == "run")]
        master, slave = os.openpty()
        os.set_blocking(master, False)
        self.terminal = self._exit.enter_context(os.fdopen(master, "r+b", buffering=0))
        self._exit.callback(os.close, slave)
        arguments = (self.robot.pid(), os.ttyname(slave), argv, self._fault_file, focal_length, quick_ramp)
        self.process = PROCESSES.Process(target=_bridge, args=arguments)
        self.process.start()

    def start(self, bundle, *options, **launch):
        """Goes as far as a running policy, by the keyboard."""
        self.launch("run", bundle, *(options or ("--goal", 3, 1)), **launch)
        self.answer("Ready", "x")
        self.answer("Standing", "r")
        self.expect("Running")

    def inject(self, fault):
        """Switches a fault on wherever it is known. Returns how many commands had reached the robot by then."""
        self._fault_file.write_text(fault)
        return self.robot.set_fault(fault)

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
