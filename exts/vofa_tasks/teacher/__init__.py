"""``VOFA-Teacher-v0``: pushing a box to a goal from its true state, by commanding the frozen controller."""
