"""What to train next: sampling, pruning, the state of each search, and bundling."""
