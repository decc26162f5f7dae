class InputError(ValueError):
    """The user's input is at fault. The message names the place and the remedy."""
