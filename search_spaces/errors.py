"""Errors in a study or a search space."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input is at fault. The message names the place and the remedy."""


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    known = list(choices)
    if close := get_close_matches(str(name).lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}."
