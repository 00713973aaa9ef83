"""One self-contained HTML page about a recorded run."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..bridge import foxglove, recording
from ..core import t1
from ..core.errors import UserError
from ..core.geometry import Array, Pose, wrap_angle
from ..core.state import soles_and_centre_of_mass, tilt
from ..pilot.sensing import Grid
from .causes import advice
from .clip import HIDDEN, Clip, GoalMark, Moment, goal_poses, on_floor
from .filming import pilot_status
from .page import render_page
from .pictures import Belief

_STEPS_PER_MOMENT = 5
_TOPICS = (
    recording.STEP,
    recording.MOTORS,
    recording.END,
    recording.TRUTH,
    foxglove.MAP,
    foxglove.BOXES,
    foxglove.PLAN,
)
_PHASES = {
    "take_over": "Taking the robot over",
    "ramp": "Moving to the default pose",
    "stand": "Standing",
    "run": "Running",
    "hold": "Stopping",
    "hand_back": "Handing the robot back",
}


def _grid(message: Any) -> Grid:
    reds = np.frombuffer(message.data, np.uint8)[:: message.cell_stride].reshape(-1, message.column_count).T
    cells = (reds[..., None] == foxglove.PALETTE[:, 0]).argmax(axis=-1).astype(np.uint8)
    return Grid((message.pose.position.x, message.pose.position.y), message.cell_size.x, cells)


def _cuboids(message: Any) -> Array:
    """x, y, yaw, length, width and height."""
    rows = []
    for cube in message.entities[0].cubes:
        position, turn, size = cube.pose.position, cube.pose.orientation, cube.size
        rows.append((position.x, position.y, 2 * math.atan2(turn.z, turn.w), size.x, size.y, size.z))
    return np.array(rows).reshape(-1, 6)


def _paths(message: Any) -> list[Array]:
    """The walk and the push."""
    lines = [[(point.x, point.y) for point in line.points] for line in message.entities[0].lines]
    return [np.array(line).reshape(-1, 2) for line in lines or ([], [])]


class _Reading:
    """What the page needs of a recording, gathered one message at a time."""

    def __init__(self, run: recording.Run) -> None:
        self.run, self.clip = run, Clip(t1.T1)
        self.end: dict[str, Any] | None = None
        self.truth: dict[str, Any] | None = None
        self.cause: str | None = None
        self.timeline: list[tuple[float, str]] = []
        self.pose: Pose | None = None
        self.steps = self.task_steps = 0
        self.largest: dict[str, float] = {}
        self._goals = goal_poses(run.job.moves if run.job else ())
        self._grid: Grid | None = None
        self._boxes: Array = np.empty((0, 6))
        self._plan: list[Array] = [np.empty((0, 2))] * 2
        self._box_sizes: dict[int, Array] = {}

    def take(self, topic: str, message: Any) -> None:
        match topic:
            case recording.STEP:
                self._step(message)
            case recording.MOTORS:
                self._note("temperature", np.array(message["temperature"], float).max(initial=0.0))
            case recording.END:
                self.end = message
            case recording.TRUTH:
                self.truth = message
            case foxglove.MAP:
                self._grid = _grid(message)
            case foxglove.BOXES:
                self._boxes = _cuboids(message)
                self._box_sizes |= dict(enumerate(self._boxes[:, 3:]))
            case foxglove.PLAN:
                self._plan = _paths(message)

    def _note(self, name: str, value: float | None) -> None:
        if value is not None and math.isfinite(value):
            self.largest[name] = max(self.largest.get(name, value), value)

    def _step(self, step: dict[str, Any]) -> None:
        state, time = recording.state_of(step), self.steps * t1.CONTROL_DT
        self.steps += 1
        self.task_steps += step["phase"] == "run"
        self._note("tilt", math.degrees(tilt(state)))
        self._note("period", step.get("period"))
        status = _PHASES.get(step["phase"], step["phase"].capitalize())
        if "status" in step:
            status = pilot_status(step["status"], step["activity"], step["reason"])
            self.cause = step["cause"] if step["status"] == "failed" else None
        if not self.timeline or self.timeline[-1][1] != status:
            self.timeline.append((time, status))
        if place := step.get("believed_pose") or step.get("pose"):
            self.pose = Pose(*place)
        if self.steps % _STEPS_PER_MOMENT != 1 or not np.isfinite(state.rpy).all():
            return
        (x, y, yaw), (roll, pitch, _) = self.pose or (0.0, 0.0, 0.0), state.rpy
        height = -soles_and_centre_of_mass(state.joint_pos, roll, pitch)[0][:, 2].min()
        trunk = np.array([x, y, height, *Rotation.from_euler("xyz", (roll, pitch, wrap_angle(yaw))).as_quat()])
        belief = None if self._grid is None else Belief(self._grid, self._boxes[:, :5], *self._plan)
        boxes = on_floor(self._boxes, self._boxes[:, 5] / 2)
        self.clip.moments.append(Moment(time, trunk, state.joint_pos, boxes, self._goals, belief=belief, status=status))

    def finish(self) -> None:
        """Only now is it known how many boxes were seen, and where the robot was before the pilot began."""
        clip, count = self.clip, len(self._box_sizes)
        clip.box_sizes = np.array(list(self._box_sizes.values())).reshape(-1, 3)
        clip.goals = [GoalMark.of(move) for move in (self.run.job.moves if self.run.job else ())]
        for moment in clip.moments:
            moment.boxes = np.vstack([moment.boxes, np.tile(HIDDEN, (count - len(moment.boxes), 1))])
        if self._grid is not None:
            clip.moments = list(itertools.dropwhile(lambda moment: moment.belief is None, clip.moments))


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def _verdict(reading: _Reading) -> tuple[str, str, str]:
    """The verdict, and the problem and its remedy if there was one."""
    end, truth, seconds = reading.end, reading.truth, f"{reading.task_steps * t1.CONTROL_DT:.0f} s"
    if end is None:
        problem = "The program was killed, or its disk failed."
        return f"The recording breaks off after {seconds} of work, with no result.", problem, "See the run's output."
    if truth and truth["result"] != "success" and truth["cause"] != "stopped":
        meaning, remedy = advice(truth["cause"])
        said = _sentence(end["problem"]) if end["problem"] else ""
        problem = said if said and truth["cause"].startswith("gave up") else f"{meaning or truth['cause']} {said}"
        return f"The simulated run failed after {seconds}.", problem, remedy
    if end["arrived"] and not truth and (reading.run.goals or {}).get("arrival") == "estimate":
        return f"The robot took its box to have arrived after {seconds}, but nothing confirmed that.", "", ""
    if end["arrived"]:
        boxes = "every box" if reading.run.job and len(reading.run.job.final_moves) > 1 else "its box"
        problem = _sentence(end["problem"]) if end["problem"] else ""
        return f"The robot delivered {boxes} in {seconds}.", problem, ""
    if end["problem"]:
        remedy = advice(f"gave up: {reading.cause}").remedy if reading.cause not in (None, "stopped") else ""
        return f"The robot stopped after {seconds}, without finishing.", _sentence(end["problem"]), remedy
    return f"The run lasted {seconds}, and ended in order.", "", ""


def _measures(reading: _Reading) -> dict[str, str]:
    run, largest, truth = reading.run, reading.largest, reading.truth or {}
    measures = {"Time in control": f"{reading.steps * t1.CONTROL_DT:.1f} s", "Pose from": run.pose}
    for label, value, scale, unit in (
        ("Box's mass, as given", run.mass, 1, "kg"),
        ("True distance from the goal, in simulation", truth.get("distance"), 100, "cm"),
        ("Largest tilt of the trunk", largest.get("tilt"), 1, "°"),
        ("Hottest motor", largest.get("temperature"), 1, "°C"),
        ("Longest control period", largest.get("period"), 1000, "ms"),
    ):
        if value is not None:
            measures[label] = f"{round(scale * value, 1):g} {unit}".replace(" °", "°")
    if reading.end:
        measures["Mode that the robot was left in"] = reading.end["left_in"]
    return measures | ({"Firmware": run.firmware} if run.firmware else {})


def render(path: Path) -> str:
    with recording.opened(path, _TOPICS) as (run, messages):
        if run.joint_names != t1.JOINT_NAMES:
            raise UserError(f"{path} is of a robot with other joints than the T1's, which is the only one drawn.")
        reading = _Reading(run)
        for topic, message in messages:
            reading.take(topic, message)
        reading.finish()
        verdict, problem, remedy = _verdict(reading)
        measures = _measures(reading)
    return render_page(
        Path(__file__).with_suffix(".html"),
        name=path.name,
        verdict=verdict,
        problem=problem,
        remedy=remedy,
        clip=reading.clip,
        is_located=reading.pose is not None,
        timeline=reading.timeline,
        measures=measures,
    )
