"""Learner configs of the teacher's task."""
