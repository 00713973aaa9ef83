"""A T1 in plain MuJoCo, driven directly or through the real SDK."""
