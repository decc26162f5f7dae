"""The shipped models and their training as a PyG user would write them, to measure ours against."""
