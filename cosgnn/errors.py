"""Errors that the library raises on purpose."""


class InputError(ValueError):
    """The user's input is at fault. The message names the place and the remedy."""


def summary(error: BaseException) -> str:
    """An error's type and message, on one short line."""
    message = " ".join(str(error).split())
    shown = message if len(message) <= 300 else f"{message[:150]} ... {message[-150:]}"
    return f"{type(error).__name__}: {shown}"
