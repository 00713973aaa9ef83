"""``VOFA-Student-v0``: the teacher's task, from depth and the robot's own sensors."""
