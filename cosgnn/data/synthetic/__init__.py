"""Data sets that are generated, and so need no download."""
