"""A study's data sets: read, shaped, split and described."""
