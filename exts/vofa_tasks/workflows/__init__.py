"""Training, the pipeline and the export, as plain functions for the command line and the Python interface."""
