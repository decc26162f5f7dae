"""Each form of a report, as a function from the result to its text."""
