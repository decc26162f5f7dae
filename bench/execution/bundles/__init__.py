"""Bundles of fits as the trials of a Ray Tuner."""
