"""A reader for each format. Each one turns its source into a `Dataset`."""
