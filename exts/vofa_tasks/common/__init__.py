"""What the three tasks share: the environment class, the robot's state, its drive and its randomisation."""
