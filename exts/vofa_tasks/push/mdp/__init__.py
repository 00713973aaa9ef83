"""Manager terms of the pushing tasks."""
