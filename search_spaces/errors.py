"""Errors in a study or a search space."""

from collections.abc import Iterable
from difflib import get_close_matches

_SHOWN = 24


class InputError(ValueError):
    """The user's input is at fault. The message names the place and the remedy."""


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    known = list(choices)
    if close := get_close_matches(str(name).lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(known) - _SHOWN} more" if len(known) > _SHOWN else ""
    return f"Choose from: {', '.join(known[:_SHOWN])}{more}."
