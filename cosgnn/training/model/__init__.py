"""What the loop trains: a network with its encoder, loss, optimiser and recorded steps."""
