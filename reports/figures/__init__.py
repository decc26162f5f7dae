"""One function a figure, from the result to a `Plot`, or to None if it has nothing to show."""
