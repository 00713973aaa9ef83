"""Floor, boxes, map and the robot's own pose, from depth, joints and the IMU. See docs/sensing.md.

:class:`Sensing` is the cheap part, for every control step. :class:`Mapper` is the slow part, for each depth frame. They
share no state, and what passes between them can be pickled, so the mapper may run in another thread or process::

    sensing, mapper = Sensing(robot, camera), Mapper(robot, camera, box_sizes)
    frame = sensing.step(state, velocity, depth, depth_age, pose)
    if frame is not None:
        sensing.accept(mapper.process(frame))  # now or some steps later; frames may be skipped
    sensing.pose, sensing.covariance, sensing.scene
"""

from .frame import Frame
from .live import Sensing
from .mapper import Mapper
from .scene import Box, Cell, Grid, Health, Mover, Scene

__all__ = ["Box", "Cell", "Frame", "Grid", "Health", "Mapper", "Mover", "Scene", "Sensing"]
