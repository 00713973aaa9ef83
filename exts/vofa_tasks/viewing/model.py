"""A clip's scene as a Newton model that is only drawn, for Newton's ray tracer and its USD writer."""

from __future__ import annotations

import contextlib
import io
import math
import tempfile
from pathlib import Path

import newton
import warp as wp

from vofa_sim2real.core import t1
from vofa_sim2real.core.files import write_atomically
from vofa_sim2real.viewing import looks
from vofa_sim2real.viewing.clip import Clip

_Z_ONTO = {"x": (0.0, 1.0, 0.0), "y": (1.0, 0.0, 0.0), "z": (0.0, 0.0, 1.0)}
_TILES = 12


def build_model(clip: Clip) -> newton.Model:
    builder = newton.ModelBuilder()
    builder.default_shape_cfg.has_shape_collision = False
    builder.begin_world()
    bodies = [(builder.add_link(), body.parts) for body in clip.bodies()]
    for body, shape, colour in ((link, *part) for link, parts in bodies for part in parts):
        turned = wp.quat_from_axis_angle(wp.vec3(_Z_ONTO[shape.axis]), math.pi / 2 * (shape.axis != "z"))
        place = {"body": body, "xform": wp.transform(shape.centre, turned), "color": colour}
        if shape.kind == "box":
            builder.add_shape_box(hx=shape.half[0], hy=shape.half[1], hz=shape.half[2], **place)
        elif shape.kind == "sphere":
            builder.add_shape_sphere(radius=shape.radius, **place)
        else:
            builder.add_shape_cylinder(radius=shape.radius, half_height=shape.half_length, **place)
    builder.add_shape_box(-1, xform=wp.transform((0.0, 0.0, -0.05)), hx=60.0, hy=60.0, hz=0.05, color=looks.FLOOR)
    for metre in range(-_TILES, _TILES + 1):
        for centre, hx, hy in (((metre, 0.0, 0.0), 0.012, _TILES), ((0.0, metre, 0.0), _TILES, 0.012)):
            builder.add_shape_box(-1, xform=wp.transform(centre), hx=hx, hy=hy, hz=0.001, color=looks.FLOOR_LINE)
    builder.end_world()
    return builder.finalize(device="cpu", skip_all_validations=True)


def write_usd(clip: Clip, path: Path) -> None:
    """Animated USD, which Isaac Sim and other USD viewers open."""
    model = build_model(clip)
    state = model.state()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()), wp.ScopedDevice("cpu"):
        viewer = newton.viewer.ViewerUSD(str(Path(folder, path.name)), fps=t1.CONTROL_HZ, num_frames=None)
        viewer.set_model(model)
        for step, moment in enumerate(clip.moments):
            state.body_q.assign(clip.poses(moment))
            viewer.begin_frame((step + 1e-6) * t1.CONTROL_DT)
            viewer.log_state(state)
            viewer.end_frame()
        viewer.close()
        write_atomically(path, Path(folder, path.name).read_bytes())
