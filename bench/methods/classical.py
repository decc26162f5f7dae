"""Graph kernels, and the baselines that show what a score is worth."""

from bench.methods.method import Method

METHODS: list[Method] = []
