"""The program that runs a bundle on a T1 through the Booster SDK."""
