"""A session on the simulated firmware in simulated time, with no SDK: deterministic, however busy the machine is."""

import collections
import contextlib
from concurrent.futures import Future
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np

from vofa_sim2real.bridge import clock, recording, session
from vofa_sim2real.bridge.camera import Frame
from vofa_sim2real.bridge.commands import damping, damping_ratios
from vofa_sim2real.bridge.controls import Controls, Request
from vofa_sim2real.bridge.depth import DepthStream
from vofa_sim2real.bridge.faults import Crashes, ModeError
from vofa_sim2real.bridge.health import MAX_TEMPERATURE, MotorCheck
from vofa_sim2real.bridge.modes import Mode
from vofa_sim2real.bridge.monitor import Monitor
from vofa_sim2real.bridge.pose import Fix
from vofa_sim2real.bridge.tasks import Push, Walk
from vofa_sim2real.core import t1
from vofa_sim2real.core.bundle import load_bundle
from vofa_sim2real.core.episode import draw
from vofa_sim2real.core.geometry import Pose
from vofa_sim2real.core.mjcf import TIMESTEP
from vofa_sim2real.core.scenario import Scenario
from vofa_sim2real.pilot import Pilot
from vofa_sim2real.sim.firmware import PREPARE_POSE, Firmware
from vofa_sim2real.sim.world import World

ROOM = Pose(1.0, 2.0, np.pi / 2)
"""Where the robot starts in the tracker's frame."""
TIME_LIMIT = 90.0
WORKER_STEPS = {"sensing": 2, "planning": 15}
"""How many control steps late the pilot's workers answer."""


def in_room(pose):
    return Pose(*ROOM.to_parent(pose[:2]), ROOM.yaw + pose.yaw)


class Lockstep:
    """Stands in for the link, the modes, the watchdog, the camera, the tracker and the clock, and plays the operator.

    Without a ``scenario`` the task is walking. ``failed`` names the parts that have stopped giving anything new.
    """

    frame = failure = robot = box = None
    check = DepthStream.check

    def __init__(self, monkeypatch, folder, bundle, scenario=None, tracked=False, pose=PREPARE_POSE):
        bundle, rng = load_bundle(bundle), np.random.default_rng(0)
        self.manifest, self.path = bundle.manifest, folder / "run.mcap"
        episode = draw(Scenario.model_validate(scenario or {}), rng, self.manifest.robot)
        self.world = World(episode, pose, rng, (160, 90))
        self.firmware, self.controls = Firmware(self.world), Controls()
        self.failed, self.refused, self.mode_requests, self.commands = set(), set(), [], []
        self.phase, self.counts, self.each_step = "wait", collections.Counter(), lambda: None
        self._events, self._answers, self._ticks = {}, [], 0
        self.state = self.world.sense()
        for module in (session, clock):
            monkeypatch.setattr(module, "time", self)

        job, self.task = None, Walk(bundle, self.controls)
        if scenario is not None:
            job = episode.job
            self.task = Push(bundle, Pilot(bundle, job, host=self._host), self, self if tracked else None, "start")
        self._has_camera = scenario is not None
        names = self.manifest.joint_names
        model = "policy.pt" if job else "controller.pt"
        run = recording.Run(model=model, files=self.manifest.files, joint_names=names, job=job, pose="learned")
        monkeypatch.setattr(recording, "_BACKLOG", 0)  # unlimited, as simulated time may outrun any disk
        recorder = recording.Recorder(self.path, run)
        self.monitor = Monitor(self, MotorCheck(names, MAX_TEMPERATURE), self.controls, Crashes(), recorder)

    def at(self, phase, step, action):
        """Calls ``action`` just after that command of that phase, counted from 1."""
        self._events[phase, step] = action

    def run(self):
        self.sleep(0.2)
        rpc = SimpleNamespace(submit=self._submit)
        with contextlib.closing(self.monitor.recorder) as recorder:
            ending = session.Session(self.manifest, self.task, self.monitor, self, self, rpc, self, self._enter).run()
            recorder.write(recording.END, asdict(ending))
        return ending

    def steps(self, *phases):
        steps = [step for topic, step in recording.read(self.path, (recording.STEP,)) if topic == recording.STEP]
        return [step for step in steps if not phases or step["phase"] in phases]

    def _enter(self, phase):
        self.phase = phase
        if phase == "wait":
            self.controls.request(Request.TAKE_OVER)
        elif phase == "run":
            self.world.start()

    # Time

    def monotonic(self):
        return self.world.time

    def sleep(self, seconds):
        world = self.world
        assert world.time < TIME_LIMIT, f"the session is stuck in {self.phase}"
        for _ in range(round(seconds / TIMESTEP)):
            self.firmware.drive()
            world.step()
            self._ticks += 1
            if self._has_camera and self._ticks % round(0.1 / TIMESTEP) == 0 and "camera" not in self.failed:
                world.expose()
        if (snapshot := world.arrived_snapshot()) is not None:
            self.frame = Frame(snapshot.time, world.camera.render(snapshot))
        if "state" not in self.failed:
            self.state = world.sense()
        if "tracker" not in self.failed:
            self.robot = Fix(world.time, in_room(world.pose))
        while self._answers and self._answers[0][0] <= world.time:
            _, future, result = self._answers.pop(0)
            future.set_result(result)
        self.each_step()

    # Calls that the bridge makes beside its loop

    def _submit(self, function, *args):
        future = Future()
        try:
            future.set_result(function(*args))
        except ModeError as error:
            future.set_exception(error)
        return future

    def _host(self, name, worker):
        def submit(request):
            if name in self.failed:
                raise OSError(f"{name} was killed")
            self._answers.append((self.world.time + WORKER_STEPS[name] * t1.CONTROL_DT, Future(), worker(request)))
            future = self._answers[-1][1]
            self._answers.sort(key=lambda answer: answer[0])
            return future

        return submit

    # Motors

    def write(self, command):
        self.commands.append(command)
        zeros = np.zeros(len(command.q))
        self.firmware.receive(command.q, command.kp, command.kd / damping_ratios(self.manifest.robot), zeros, zeros)
        self.counts[self.phase] += 1
        if self.phase == "stand" and self.counts["stand"] >= 50:
            self.controls.request(Request.START)
        self._events.pop((self.phase, self.counts[self.phase]), lambda: None)()

    def damp(self):
        self.phase = "damped"
        self.write(damping(self.manifest.robot))

    # Modes

    def current(self):
        return None if "modes" in self.failed else self.firmware.mode

    wait_for_current = current

    def change(self, mode):
        self.mode_requests.append(mode)
        if mode in self.refused:
            raise ModeError("the firmware refused")
        self.firmware.change_mode(mode)

    def enter_damping(self):
        self.change(Mode.DAMPING)

    # Watchdog

    def beat(self):
        pass

    disarm = beat
