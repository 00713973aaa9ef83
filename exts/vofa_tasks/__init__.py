"""VOFA's three Isaac Lab tasks, their learners, and the tools around them."""

import os

# Torch's idle threads would otherwise spin for milliseconds on the cores that MuJoCo needs next.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
