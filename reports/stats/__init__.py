"""The statistics, as pure functions of arrays in which higher is better."""
