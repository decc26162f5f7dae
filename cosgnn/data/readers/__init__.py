"""A reader for each format, and the tables and columns that they share."""
