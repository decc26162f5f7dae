"""A Ray of our own, on loopback."""
