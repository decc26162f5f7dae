"""Finding the graphs of a data set that are copies of one another."""
