"""A user's own code: importing it, telling its versions apart, and checking it."""
