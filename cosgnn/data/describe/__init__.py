"""Descriptions of a data set for people to read."""
