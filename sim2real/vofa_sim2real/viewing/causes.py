"""What each cause of failure means, and what to do about it."""

from __future__ import annotations

from typing import NamedTuple


class Advice(NamedTuple):
    meaning: str
    remedy: str


_ADAPT = "adapt the policy to it with vofa pipeline --scenario"
_MORE_ROOM = "Leave more room round the box and along its way"
_WATCH = "Watch the episode to see what leads up to it."
_ADVICE = {
    "stalled": Advice(
        "Time ran out with the robot at the box and the box standing still.",
        "Lighten the box, or put it on something that slides more easily.",
    ),
    "lost": Advice(
        "Time ran out with the box out of view, or the robot not coming to it.",
        "Start with the box in front of the robot, or give the task as a job with moves, so that it looks for the box.",
    ),
    "blocked": Advice(
        "Time ran out with the box or the robot stopped beside an obstacle.",
        f"{_MORE_ROOM}, or give the task as a job with moves, so that a way round is planned.",
    ),
    "still moving": Advice(
        "Time ran out while the robot was still at work.", "Split a long push into several nearer goals."
    ),
    "fall": Advice(
        "The robot fell.", f"If the load, floor or robot is unlike those of training, {_ADAPT}. Keep it on a gantry."
    ),
    "box tipped": Advice(
        "The box tipped instead of sliding.", "Use a lower or wider box, load it low and evenly, or cut its friction."
    ),
    "hit obstacle": Advice(
        "The robot or the box touched an obstacle.",
        f"{_MORE_ROOM}. A plain push avoids nothing; a job with moves plans a way round.",
    ),
    "hit person": Advice("The robot or the box touched a person.", "Keep people out of the robot's way."),
    "moved another box": Advice("A box that was not being delivered was moved.", "Stand the boxes farther apart."),
    "false report": Advice(
        "The robot said that it was done, but a box was over twice its tolerance away or not upright.",
        "Track the robot's pose with motion capture, or check deliveries by other means.",
    ),
    "out of tolerance": Advice(
        "The robot said that it was done, but a box was a little outside its tolerance.",
        "Track the robot's pose with motion capture, or ask for a tighter tolerance than you need.",
    ),
    "feet moved": Advice(
        "The robot took a step when it should have stood still.", "Take the load off its hands before it stops."
    ),
    "diverged": Advice("The simulation became unstable.", "Check the scenario's masses and sizes, and any overrides."),
    "pilot crashed": Advice("The pilot raised an error.", "This is a bug: please report it, with the episode."),
    "gave up: camera": Advice(
        "The depth camera failed, so the robot stopped.", "Check that it is connected, uncovered and gives metres."
    ),
    "gave up: pose": Advice(
        "The robot lost track of where it was.", "Check that motion capture sees it everywhere on its way."
    ),
    "gave up: no_box": Advice(
        "The robot found no box where the job says.", "Correct the job's near and size, or uncover the box."
    ),
    "gave up: blocked": Advice("Something stayed in the robot's way.", "Clear the way, and start the job again."),
    "gave up: no_way": Advice(
        "The robot found no way to bring the box to its goal.",
        f"{_MORE_ROOM}: it must stand behind each face it pushes.",
    ),
    "gave up: stuck": Advice("The box did not move when pushed.", "Lighten it, or free it from whatever holds it."),
    "gave up: tipped": Advice("The robot saw the box tip.", "Use a lower or wider box, and load it low and evenly."),
    "gave up: unconfirmed": Advice(
        "The robot could not confirm that the box was within tolerance.",
        "Allow a wider tolerance, or track the robot's pose with motion capture.",
    ),
    "gave up: too_large": Advice("The room is too large to plan in.", "Split the job into shorter ones."),
    "gave up: time": Advice("The job's time ran out.", f"{_MORE_ROOM}, or split the move into shorter ones."),
    "gave up: stopped": Advice("The robot was told to stop.", "Start the job again when it is safe."),
}


def advice(cause: str) -> Advice:
    return _ADVICE.get(cause, Advice("", _WATCH))
