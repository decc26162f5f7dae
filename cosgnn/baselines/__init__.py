"""Baselines that show what a score is worth, and the frame of all methods that are not networks."""
