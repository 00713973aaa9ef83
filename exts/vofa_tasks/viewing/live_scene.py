"""Draws clips in viser's 3D view, and keeps the robot in front of the camera."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import viser

from vofa_sim2real.core.geometry import Array
from vofa_sim2real.viewing.clip import Clip, Moment, mesh
from vofa_sim2real.viewing.pictures import PIXEL, floor_picture
from vofa_tasks.viewing.layout import Thing

ROOT = "/room"
LOOK_AT = np.array([0.0, 0.0, 0.4])
EYE, VERTICAL_FOV = np.array([-3.2, -6.2, 6.2]), 0.85
_SIDES = 24
_FOLLOWING_RATE = 0.12
"""The share of the way to its target that the view goes in each frame."""
_MAP_PERIOD, _MAP_HEIGHT = 0.5, -0.004
"""The map lies just under the grid, which its clear parts would otherwise hide."""
_WXYZ = [6, 3, 4, 5]


class LiveScene:
    """To follow the robot it moves the room and not the camera, so any change of a camera is the user's doing."""

    def __init__(self, server: viser.ViserServer, on_pick: Callable[[Thing], None]) -> None:
        self._server, self._on_pick = server, on_pick
        self._root = server.scene.add_frame(ROOT, show_axes=False)
        server.scene.add_grid(f"{ROOT}/floor", 40.0, 40.0, cell_size=1.0, section_size=5.0, shadow_opacity=0.2)
        server.scene.add_light_ambient("/light", intensity=0.8)
        camera = server.initial_camera
        camera.position, camera.look_at, camera.fov = EYE, LOOK_AT, VERTICAL_FOV
        self._frames: dict[tuple[str, int], viser.FrameHandle] = {}
        self._shapes: dict[tuple[str, int], object] = {}
        self._map: viser.ImageHandle | None = None
        self._mapped_at = -np.inf

    def start(self, clip: Clip) -> None:
        """Draw an episode's bodies. Those that the last one had too are not sent again."""
        scene, old, bodies = self._server.scene, self._frames, clip.bodies()
        shapes: dict[tuple[str, int], object] = {(body.kind, body.number): body.parts for body in bodies}
        for key in [key for key in old if self._shapes[key] != shapes.get(key)]:
            old.pop(key).remove()
        for kind, number, parts in bodies:
            if (kind, number) not in old:
                old[kind, number] = scene.add_frame(f"{ROOT}/{kind}{number}", show_axes=False)
                for index, (shape, colour) in enumerate(parts):
                    name = f"{ROOT}/{kind}{number}/{index}"
                    part = scene.add_mesh_simple(name, *mesh(shape, _SIDES), color=colour, flat_shading=True)
                    if kind in ("goal", "box", "obstacle"):
                        part.on_click(partial(self._pick, Thing(kind, number)))
        self._frames, self._shapes = {key: old[key] for key in shapes}, shapes
        if self._map is not None:
            self._map.remove()
        self._map, self._mapped_at = None, -np.inf

    def _pick(self, thing: Thing, event: object) -> None:
        self._on_pick(thing)

    def show(self, clip: Clip, moment: Moment, follow: bool) -> None:
        poses = clip.poses(moment)
        with self._server.atomic():
            for frame, pose in zip(self._frames.values(), poses, strict=True):
                frame.position, frame.wxyz = pose[:3], pose[_WXYZ]
            if follow:
                # Towards the first box, but never so far that the robot leaves the view.
                robot = poses[0, :2]
                lead = np.nan_to_num(moment.boxes[:1, :2] - robot).sum(axis=0).clip(-2.0, 2.0) / 2
                rate = 1.0 if self._mapped_at == -np.inf else _FOLLOWING_RATE
                self._root.position = (1 - rate) * self._root.position - rate * np.append(robot + lead, 0.0)
        if moment.time >= self._mapped_at + _MAP_PERIOD:
            self._mapped_at = moment.time
            if moment.belief is not None:
                self._draw_map(*floor_picture(moment.belief))

    def _draw_map(self, pixels: np.ndarray, corner: Array) -> None:
        size = PIXEL * np.array(pixels.shape[1::-1])
        centre = np.append(corner + size / 2, _MAP_HEIGHT)
        options = {"format": "png", "cast_shadow": False, "position": centre}
        self._map = self._server.scene.add_image(f"{ROOT}/map", pixels, *size.tolist(), **options)  # type: ignore[arg-type]

    def preview(self, thing: Thing, position: Array, wxyz: Array) -> None:
        """Show a thing where it is being dragged."""
        if frame := self._frames.get(thing):
            frame.position, frame.wxyz = np.append(position[:2], frame.position[2]), wxyz
