"""``VOFA-FALCON-v0``: the force-adaptive whole-body controller."""
