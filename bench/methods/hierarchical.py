"""MuchGCN and its baselines."""

from bench.methods.method import Method

METHODS: list[Method] = []
