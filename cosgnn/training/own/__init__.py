"""What a user's model may bring to its training: optimisers, schedulers and a loss."""
