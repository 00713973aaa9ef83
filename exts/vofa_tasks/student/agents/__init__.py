"""Learner configs of the student's task."""
