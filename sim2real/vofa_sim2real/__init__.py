"""Runs VOFA bundles on a Booster T1, real or simulated."""
