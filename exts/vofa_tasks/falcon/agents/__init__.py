"""Learner configs of the controller's task."""
