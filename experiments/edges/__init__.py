"""The speed of the networks that read edges, and of the random-walk encodings."""
