"""Readers, generators, the packed graph store and splits."""
