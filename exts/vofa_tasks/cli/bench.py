"""Measure speed and memory, beside the baselines."""


def configure(parser):
    pass
