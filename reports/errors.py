"""A report blames its input with the same error as the library."""

from cosgnn.errors import InputError

__all__ = ["InputError"]
