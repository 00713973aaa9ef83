"""Manager terms of the controller's task."""
