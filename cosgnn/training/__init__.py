"""The one training loop, its inputs and results, and metrics."""
