"""Readers of graphs that are held as tensors: PyG's objects, and the files of GOOD."""
