"""`cosgnn doctor`."""

from typing import Annotated

from typer import Option


def doctor(
    device: Annotated[
        str | None, Option(metavar="cpu|cuda", help="Default: a GPU if there is one.")
    ] = None,
) -> None:
    """Check what this machine can run, and time it against a PyG loop. Needs no data."""
    from bench.display import say
    from bench.measures.doctor import examine

    for line in examine(device):
        say(line)
