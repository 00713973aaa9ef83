"""Manager terms of the student's task."""
