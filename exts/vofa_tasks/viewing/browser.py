"""A live view in a browser, on loopback, in which the user can move the goal and shove the box."""

from __future__ import annotations

import math
import queue
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import trimesh
import viser

from vofa_sim2real.core.episode import shove_speed
from vofa_sim2real.core.robot import Shape
from vofa_tasks.push.mdp.events import kick_box
from vofa_tasks.viewing.clip import GOAL, Clip, Moment, depth_picture

_SHOVE = 0.5
"""How far a shove slides the box, in metres."""


def _mesh(shape: Shape) -> trimesh.Trimesh:
    if shape.kind == "box":
        mesh = trimesh.creation.box(2 * np.array(shape.half))
    elif shape.kind == "sphere":
        mesh = trimesh.creation.icosphere(2, shape.radius)
    else:
        reach = np.eye(3)["xyz".index(shape.axis)] * shape.half_length
        mesh = trimesh.creation.cylinder(shape.radius, segment=[-reach, reach])
    return mesh.apply_translation(shape.centre)


class BrowserView:
    """Shows the first environment. The browser's requests wait in a queue until ``show`` carries them out."""

    def __init__(self, env: Any, port: int) -> None:
        self._env, self._server = env, viser.ViserServer(host="127.0.0.1", port=port, label="VOFA", verbose=False)
        self.url = f"http://127.0.0.1:{self._server.get_port()}"
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._frames: list[viser.FrameHandle] = []
        scene, gui = self._server.scene, self._server.gui
        gui.configure_theme(show_share_button=False)
        scene.add_grid("/floor", width=24.0, height=24.0, cell_size=0.5)
        self._server.initial_camera.position, self._server.initial_camera.look_at = (-2.5, -4.5, 3.2), (1.0, 0.0, 0.3)
        self._status: Any = gui.add_text("Episode", "", disabled=True)
        self._depth: viser.GuiImageHandle | None = None
        if hasattr(env, "episodes"):
            self._handle = scene.add_transform_controls(
                "/goal", scale=0.7, active_axes=(True, True, False), disable_rotations=True
            )
            self._handle.on_update(lambda _: self._ask_for_goal(self._handle.position[:2]))
            self._goal: Any = gui.add_vector2("Goal (m)", (0.0, 0.0), min=(-20.0, -20.0), max=(20.0, 20.0), step=0.1)
            self._goal.on_update(lambda event: self._ask_for_goal(self._goal.value) if event.client else None)
            for label, side in (("Shove left", 1.0), ("Shove right", -1.0)):
                gui.add_button(label).on_click(partial(self._ask_for_shove, side))
        self._shown_goal = np.full(2, np.nan)

    def _ask_for_goal(self, place: Any) -> None:
        def move() -> None:
            origin = self._env.scene.env_origins[0, :2]
            self._env.goal.move(0, origin + origin.new_tensor(tuple(place)))
            print(f"Goal moved to ({place[0]:.1f}, {place[1]:.1f})", flush=True)

        self._requests.put(move)

    def _ask_for_shove(self, side: float, event: object) -> None:
        self._requests.put(partial(self._shove, side))

    def _shove(self, side: float) -> None:
        speed = self._env.episodes["box_friction"] * 0.0
        speed[0] = math.copysign(shove_speed(float(self._env.episodes["box_friction"][0]), _SHOVE), side)
        kick_box(self._env, speed)
        print("Box shoved", flush=True)

    def start(self, clip: Clip) -> None:
        """Draw a new episode's shapes."""
        for frame in self._frames:
            frame.remove()
        scene = self._server.scene
        self._frames = [scene.add_frame(f"/body{i}", show_axes=False) for i in range(clip.parts[-1][0] + 1)]
        for i, (body, shape, colour) in enumerate(clip.parts):
            mesh = _mesh(shape)
            scene.add_mesh_simple(f"/body{body}/part{i}", mesh.vertices, mesh.faces, color=colour, flat_shading=True)
        self._status.value = clip.caption

    def show(self, moment: Moment) -> None:
        with self._server.atomic():
            for frame, pose in zip(self._frames, moment.poses, strict=True):
                frame.position, frame.wxyz = pose[:3], pose[[6, 3, 4, 5]]
        if len(moment.poses) > GOAL and not np.allclose(moment.poses[GOAL, :2], self._shown_goal):
            self._shown_goal = moment.poses[GOAL, :2]
            self._handle.position, self._goal.value = moment.poses[GOAL, :3], tuple(self._shown_goal.tolist())
        if moment.depth is not None:
            picture = depth_picture(moment.depth).repeat(6, 0).repeat(8, 1)
            if self._depth is None:
                self._depth = self._server.gui.add_image(picture, label="What the student sees")
            elif not np.array_equal(picture, self._depth.image):
                self._depth.image = picture
        while not self._requests.empty():
            self._requests.get()()

    def close(self) -> None:
        self._server.stop()
