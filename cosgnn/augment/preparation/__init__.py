"""What the add-ons compute from the graphs before training."""
