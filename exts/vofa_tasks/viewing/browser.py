"""The live view's page, served on loopback: its panel of controls, and the handle that drags things."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import viser

from vofa_sim2real.core.geometry import Pose, wrap_angle
from vofa_sim2real.viewing.causes import advice
from vofa_sim2real.viewing.clip import DRAWN_WALL, FLAG_HEIGHT, Clip, Moment
from vofa_sim2real.viewing.pictures import depth_picture
from vofa_tasks import suites
from vofa_tasks.evaluation.diagnosis import diagnose
from vofa_tasks.evaluation.results import EpisodeResult
from vofa_tasks.learning.stages import STAGES
from vofa_tasks.viewing import layout
from vofa_tasks.viewing.layout import MAX_COORDINATE, MAX_TURN, Thing
from vofa_tasks.viewing.live_scene import EYE, LOOK_AT, ROOT, LiveScene
from vofa_tasks.viewing.playing import Player
from vofa_tasks.viewing.session import Session

_SPEEDS = {"0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0, "As fast as it can": math.inf}
_PANEL_WIDTH, _DEPTH_WIDTH, _MAX_FOUND, _STATUS_LINES = 360, 320, 20, 8
_HANDLE_LIFT = 0.05
_CAMERA_SLACK = 0.05
"""A camera that has moved by more metres than this has been taken by the user."""
_GOOD, _BAD = "#1971c2", "#c92a2a"
_KEY = "Pale blue floor has been seen, and red is in the way. It plans to walk along blue, and to push along orange."


def _policies_here() -> list[str]:
    """The shipped policies, the bundles in this folder and in its pipelines, and the newest runs' last checkpoints."""
    bundles = [path.parent for pattern in ("*", "*/bundle") for path in Path().glob(f"{pattern}/manifest.json")]
    by_age = sorted(Path().glob("logs/rsl_rl/*/*/model_*.pt"), key=lambda path: path.stat().st_mtime)
    latest = list({path.parent: path for path in by_age}.values())[-_MAX_FOUND:]
    return [*reversed(STAGES), *map(str, sorted(bundles)[:_MAX_FOUND] + latest)]


def _lines(*lines: str, height: int = 0) -> str:
    """``lines`` are HTML. Room for ``height`` of them keeps what is below from jumping about."""
    body = "".join(f"<div>{line}</div>" for line in lines if line)
    style = f"padding: 0 .75em .5em; font-size: 14px; overflow-wrap: anywhere; min-height: {height}lh"
    return f'<div style="{style}">{body}</div>'


def _outcome(result: EpisodeResult) -> str:
    won, cause = result.outcome == "success", diagnose(result)
    words = f"{'Success' if won else 'Failure'}: {cause}, after {result.time:.1f} s"
    return f'<b style="color: {_GOOD if won else _BAD}">{escape(words)}</b>'


class BrowserView:
    """Callbacks run on viser's threads, so all that they do is ask the session. ``load`` opens a policy by name."""

    # Viser's annotations hide the setter of a field's value.
    _follow: Any
    _policy: Any
    _suite: Any
    _cell: Any
    _pilot: Any
    _things: Any
    _numbers: list[Any]
    _any_yaw: Any

    def __init__(self, session: Session, port: int, load: Callable[[str], Player]) -> None:
        self._session, self._load = session, load
        self._server = viser.ViserServer(host="127.0.0.1", port=port, label="VOFA", verbose=False)
        self.url = f"http://127.0.0.1:{self._server.get_port()}"
        self._scene = LiveScene(self._server, lambda thing: session.ask(partial(self._select, thing)))
        self._clip: Clip | None = None
        self._thing, self._shown_place = Thing("goal", 0), object()
        self._server.gui.configure_theme(show_share_button=False, show_logo=False)
        self._server.gui.main_panel.dock_right()
        self._server.gui.main_panel.set_width(_PANEL_WIDTH)
        self._add_watching()
        self._add_choosing()
        self._add_arranging()
        self._server.on_client_connect(self._watch_camera)

    def _asks(self, request: Callable[[], None]) -> Callable[[Any], None]:
        """A callback for what the user does. Viser also calls it for the server's own changes, with no client."""
        return lambda event: self._session.ask(request) if event.client else None

    def _add_watching(self) -> None:
        gui, session = self._server.gui, self._session
        self._title, self._status = gui.add_html(""), gui.add_html("")
        self._pause = gui.add_button("Pause")
        self._pause.on_click(self._asks(lambda: setattr(session, "is_paused", not session.is_paused)))
        actions = {
            "Step": session.step,
            "Again": session.again,
            "Previous": lambda: session.go_to(max(session.index - 1, 0)),
        }
        actions["Next"] = lambda: session.go_to(session.index + 1)
        gui.add_button_group("Episode", list(actions)).on_click(lambda event: session.ask(actions[event.target.value]))
        speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1×")
        speed.on_update(self._asks(lambda: setattr(session, "speed", _SPEEDS[speed.value])))
        self._follow = gui.add_checkbox("Follow the robot", True)
        self._follow.on_update(self._aim_camera)
        self._depth = gui.add_image(np.zeros((1, 1, 3), np.uint8), label="What the robot sees", visible=False)

    def _add_choosing(self) -> None:
        gui, session = self._server.gui, self._session
        files = sorted(Path().glob("*.yaml"))[:_MAX_FOUND]
        self._suites: dict[str, str | Path] = {str(s): s for s in (session.suite, *suites.SUITES, "controller", *files)}
        with gui.add_folder("Choose"):
            self._policy = gui.add_dropdown("Policy", list(dict.fromkeys([session.player.source, *_policies_here()])))
            self._suite, self._cell = gui.add_dropdown("Suite", list(self._suites)), gui.add_dropdown("Scenario", [""])
            self._pilot = gui.add_checkbox("Use the pilot", False, hint="It maps the room, and plans round obstacles")
        self._on_choice(self._policy, lambda name: session.choose(self._load(name), session.suite, session.cell.name))
        self._on_choice(self._suite, lambda name: session.choose(session.player, self._suites[name], None))
        self._on_choice(self._cell, lambda name: session.choose(session.player, session.suite, name))
        self._on_choice(self._pilot, session.use_pilot)

    def _on_choice(self, field: Any, choose: Callable[[Any], None]) -> None:
        """The value is taken at once, as a refresh may put the old one back before the request is served."""
        field.on_update(lambda event: self._session.ask(partial(choose, field.value)) if event.client else None)

    def _add_arranging(self) -> None:
        gui, session = self._server.gui, self._session
        with gui.add_folder("Arrange") as self._arranging:
            gui.add_html(_lines("Click a goal, box or obstacle and drag its arrows or arc, or type where it starts."))
            self._things = gui.add_dropdown("What", [""])
            metres = f"(m, ±{MAX_COORDINATE:g})"
            # Without min and max, with which the browser would change a number silently.
            labels = (f"Ahead {metres}", f"Left {metres}", f"Turn (°, ±{MAX_TURN:g})")
            self._numbers = [gui.add_number(label, 0.0, step=0.01) for label in labels]
            self._any_yaw = gui.add_checkbox("Any turn will do", True)
            self._refusal = gui.add_html("")
            gui.add_button("Place it").on_click(self._asks(self._place_as_typed))
            gui.add_button("Add an obstacle").on_click(self._asks(self._add_obstacle))
            sides = {"Left": 1.0, "Right": -1.0}
            shove = gui.add_button_group("Shove the box", list(sides))
            shove.on_click(lambda event: session.ask(partial(session.shove, sides[event.target.value])))
        for number in self._numbers:
            number.on_update(self._asks(lambda: layout.check_limits(*(field.value for field in self._numbers))))
        self._numbers[2].on_update(self._asks(lambda: setattr(self._any_yaw, "value", False)))
        self._on_choice(self._things, lambda name: self._select(self._named()[name]))
        self._handle = self._server.scene.add_transform_controls(
            f"{ROOT}/handle", 1.1, line_width=4.0, active_axes=(True, True, False), depth_test=False
        )
        self._handle.on_update(self._on_drag)

    async def _on_drag(self, event: viser.TransformControlsEvent) -> None:
        """A coroutine, as viser calls those in order."""
        self._session.ask(partial(self._drag, event.phase, self._handle.position.copy(), self._handle.wxyz.copy()))

    def _places(self) -> dict[Thing, Pose]:
        return layout.things(self._session.layout) if self._session.layout else {}

    def _named(self) -> dict[str, Thing]:
        return {str(thing): thing for thing in self._places()}

    def _select(self, thing: Thing) -> None:
        self._thing = thing

    def _add_obstacle(self) -> None:
        self._thing = Thing("obstacle", sum(thing.kind == "obstacle" for thing in self._places()))
        self._session.add_obstacle()

    def _place_as_typed(self) -> None:
        x, y, degrees = (field.value for field in self._numbers)
        layout.check_limits(x, y, degrees)
        is_free = self._thing.kind == "goal" and self._any_yaw.value
        self._session.move(self._thing, Pose(x, y, math.nan if is_free else math.radians(degrees)))

    def _drag(self, phase: str, position: np.ndarray, wxyz: np.ndarray) -> None:
        session, yaw = self._session, wrap_angle(2 * math.atan2(wxyz[3], wxyz[0]))
        if math.isnan(self._places()[self._thing].yaw) and math.isclose(yaw, 0.0, abs_tol=1e-3):
            yaw = math.nan
        session.is_held = phase != "end"
        if session.is_held:
            self._scene.preview(self._thing, position, wxyz)
        else:
            self._shown_place = object()
            session.move(self._thing, Pose(float(position[0]), float(position[1]), yaw))

    def _watch_camera(self, client: viser.ClientHandle) -> None:
        """A page's camera passes through other places on its way to rest, so only leaving that place counts."""
        was_at_rest = math.dist(client.camera.position, EYE) <= _CAMERA_SLACK

        @client.camera.on_update
        async def _(camera: viser.CameraHandle) -> None:
            nonlocal was_at_rest
            is_at_rest = math.dist(camera.position, EYE) <= _CAMERA_SLACK
            if was_at_rest and not is_at_rest:
                self._follow.value = False
            was_at_rest = is_at_rest

    def _aim_camera(self, event: viser.GuiEvent) -> None:
        if event.client and self._follow.value:
            with event.client.atomic():
                event.client.camera.position = EYE
                event.client.camera.look_at = LOOK_AT

    def refresh(self) -> None:
        session = self._session
        # Viser has no setting for the tab's title. An image that cannot load runs its handler at once.
        title = escape(f"VOFA: {session.cell.name}, {session.player.source}")
        self._title.content = f'<img hidden src="data:," alt="{title}" onerror="document.title = this.alt">'
        self._pause.label = "Play" if session.is_paused else "Pause"
        names = tuple(cell.name for cell in session.cells)
        if self._cell.options != names:
            self._cell.options = names
        self._policy.value, self._suite.value = session.player.source, str(session.suite)
        self._cell.value, self._pilot.value = session.cell.name, session.with_pilot
        self._pilot.visible = self._arranging.visible = self._handle.visible = session.layout is not None
        self._pilot.disabled = session.needs_pilot
        self._refusal.content = self._refusal_line and _lines(self._refusal_line)
        if session.take is None:
            starting = f"Starting {escape(session.cell.name)} {session.index}..."
            self._status.content = _lines(self._refusal_line or starting, height=_STATUS_LINES)
        if places := self._places():
            self._show_place(places)

    @property
    def _refusal_line(self) -> str:
        refusal = escape(self._session.refusal)
        return refusal and f'<b role="alert" style="color: {_BAD}">{refusal}</b>'

    def _show_place(self, places: dict[Thing, Pose]) -> None:
        """Only when it has changed, so as not to overwrite what is being typed."""
        self._thing = self._thing if self._thing in places else next(iter(places))
        x, y, yaw = places[self._thing]
        if self._shown_place == (shown := (self._thing, x, y, str(yaw), len(places))):
            return
        self._shown_place, turn = shown, 0.0 if math.isnan(yaw) else wrap_angle(yaw)
        self._things.options, self._things.value = tuple(map(str, places)), str(self._thing)
        for field, value in zip(self._numbers, (x, y, math.degrees(turn)), strict=True):
            field.value = round(value, 2)
        self._any_yaw.value, self._any_yaw.visible = math.isnan(yaw), self._thing.kind == "goal"
        self._handle.position, self._handle.wxyz = (
            (x, y, self._handle_height()),
            (math.cos(turn / 2), 0.0, 0.0, math.sin(turn / 2)),
        )

    def _handle_height(self) -> float:
        """Above the thing, which would otherwise take the pointer's press."""
        episode, (kind, number) = self._session.layout, self._thing
        assert episode is not None
        if kind == "goal":
            return FLAG_HEIGHT + _HANDLE_LIFT
        top = episode.boxes[number].size[2] if kind == "box" else min(episode.obstacles[number, 5], DRAWN_WALL)
        return float(top) + _HANDLE_LIFT

    def show(self, clip: Clip, moment: Moment) -> None:
        if clip is not self._clip:
            self._clip = clip
            self._scene.start(clip)
        self._scene.show(clip, moment, self._follow.value)
        self._status.content = self._describe(clip, moment)
        self._depth.visible = moment.depth is not None
        if moment.depth is not None:
            picture = depth_picture(moment.depth, _DEPTH_WIDTH)
            if not np.array_equal(picture, self._depth.image):
                self._depth.image = picture

    def _describe(self, clip: Clip, moment: Moment) -> str:
        session, distance = self._session, clip.distance_left(moment)
        result, last, tally = session.result, session.last_result, session.tally
        name = f"{session.cell.name} {session.index}{', rearranged' * session.is_edited}"
        failures = ", ".join(f"{cause} {count}" for cause, count in tally.most_common() if cause != "success")
        return _lines(
            f"<b>{escape(name)}</b>{escape(clip.caption and f': {clip.caption}')}",
            f"Time {moment.time:.2f} s" + ("" if distance is None else f", {distance:.2f} m to go"),
            escape(moment.status or ("" if result else "Paused" if session.is_paused else "Working")),
            _outcome(result) if result else "",
            escape(advice(diagnose(result)).meaning) if result else "",
            f"Last time: {_outcome(last)}" if last and not result else "",
            escape(f"{tally['success']} of {tally.total()} succeeded{failures and f'; {failures}'}") if tally else "",
            f"<small>{_KEY}</small>" if moment.belief else "",
            self._refusal_line,
            height=_STATUS_LINES,
        )

    def close(self) -> None:
        self._server.stop()
