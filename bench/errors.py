"""Errors of a sweep that are not the fault of its input."""


class SweepError(RuntimeError):
    """The sweep cannot go on. Finished fits are kept, and the message says what to do."""
