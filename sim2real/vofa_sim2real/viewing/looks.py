"""Colours, and the display shapes that fill the gaps between the T1's collision shapes."""

from __future__ import annotations

from dataclasses import replace

from ..core.robot import Link, Shape, Vec3

SILVER = (0.78, 0.80, 0.83)
DARK = (0.10, 0.11, 0.13)
ORANGE = (0.95, 0.42, 0.08)
CARDBOARD = (0.76, 0.57, 0.35)
STEEL = (0.42, 0.50, 0.60)
GREEN = (0.1, 0.7, 0.3)
VIOLET = (0.55, 0.35, 0.75)
FLOOR = (0.62, 0.64, 0.66)
FLOOR_LINE = (0.55, 0.57, 0.60)

_SILVER_LINKS = {"Trunk", "H2", "AL3", "Shank_Left"}
_EXTRA: dict[str, list[tuple[Shape, Vec3]]] = {
    "Trunk": [
        (Shape("box", (0.146, 0.0, 0.17), (0.003, 0.055, 0.012)), ORANGE),
        (Shape("cylinder", (0.0625, 0.0, -0.045), (0.05, 0.05, 0.03)), DARK),
        (Shape("cylinder", (0.0575, 0.0, 0.219), (0.04, 0.125, 0.04), "y"), DARK),
    ],
    "H2": [(Shape("box", (0.07, 0.0, 0.10), (0.025, 0.08, 0.018)), DARK)],
    "Hip_Yaw_Left": [(Shape("box", (-0.005, 0.0, -0.055), (0.05, 0.047, 0.07)), SILVER)],
    "Shank_Left": [
        (Shape("box", (-0.003, 0.0, -0.05), (0.04, 0.035, 0.04)), SILVER),
        (Shape("cylinder", (0.0, 0.0, -0.255), (0.025, 0.025, 0.04)), DARK),
    ],
    "left_hand_link": [(Shape("cylinder", (0.0, 0.025, 0.0), (0.028, 0.035, 0.028), "y"), DARK)],
}


def display_shapes(link: Link) -> list[tuple[Shape, Vec3]]:
    """What to draw for a link, with colours."""
    left = link.name.replace("Right", "Left").replace("right", "left").replace("AR", "AL")
    side = 1.0 if left == link.name else -1.0
    shapes = [(shape, SILVER if left in _SILVER_LINKS else DARK) for shape in link.shapes]
    for shape, colour in _EXTRA.get(left, []):
        x, y, z = shape.centre
        shapes.append((replace(shape, centre=(x, side * y, z)), colour))
    return shapes
