"""Suites, episodes, statistics and reports."""
