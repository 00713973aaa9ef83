"""The one drawing of the scene, behind the live viewer, animations and reports. It needs no simulator and no torch."""
