"""Adapts a user's plain PyG module to the training loop, and runs its layers on our kernels."""
