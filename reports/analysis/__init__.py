"""Arranges scores as methods by data sets, and computes their ranks and tests."""
