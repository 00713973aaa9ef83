"""VOFA's three Isaac Lab tasks, their learners, and the tools around them."""
