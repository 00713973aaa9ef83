"""The T1, box, floor and room for Isaac Lab, and the shipped policies."""
