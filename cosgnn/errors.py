"""Errors that the library raises on purpose, and those that are no model's doing."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_CHOICES_SHOWN = 24

# torch, SQLite and threading report these faults as RuntimeErrors and the like.
_MACHINE_SIGNS = (
    *("No space left on device", "Disk quota exceeded", "Input/output error", "Stale file handle"),
    *("Too many open files", "file write failed", "unexpected pos", "disk is full"),
    *("disk I/O error", "can't start new thread"),
)


class InputError(ValueError):
    """The user's input is at fault. The message names the place and the remedy."""


def suggest(name: object, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `name`, or else lists the choices."""
    known = list(choices)
    if close := get_close_matches(str(name).lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(known) - _MAX_CHOICES_SHOWN} more" if len(known) > _MAX_CHOICES_SHOWN else ""
    return f"Choose from: {', '.join(known[:_MAX_CHOICES_SHOWN])}{more}."


def summary(error: BaseException) -> str:
    """An error's type and message, on one short line."""
    message = " ".join(str(error).split())
    shown = message if len(message) <= 300 else f"{message[:150]} ... {message[-150:]}"
    return f"{type(error).__name__}: {shown}"


def machine_fault(error: BaseException | None) -> BaseException | None:
    """The fault of a disk, a network or an installation behind an error, if there is one."""
    while error is not None:
        if isinstance(error, OSError | ImportError) or any(s in str(error) for s in _MACHINE_SIGNS):
            return error
        error = error.__cause__
    return None
