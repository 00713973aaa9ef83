"""``vofa doctor``: what this machine has, and whether each of its backends simulates and learns correctly."""
