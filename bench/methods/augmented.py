"""Methods that add to a backbone's input, training or layers."""

from bench.methods.method import Method

METHODS: list[Method] = []
