"""Manager terms of the pushing task."""
