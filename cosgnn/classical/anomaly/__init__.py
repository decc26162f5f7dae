"""Anomaly detectors that are not networks."""
