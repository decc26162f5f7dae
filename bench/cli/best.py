"""`cosgnn best`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def best(
    run: Annotated[Path, Argument(metavar="RUN", help="The --out folder of a sweep.")],
    out: Annotated[Path, Option(metavar="STUDY.yaml", help="The study file to write.")],
) -> None:
    """Write a study with one recommended configuration for each method and data set."""
    raise NotImplementedError
