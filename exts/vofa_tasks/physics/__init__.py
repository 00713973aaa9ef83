"""Physics presets, and the threaded MuJoCo solver behind ``physics=mujoco_cpu``."""
