"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DataDir = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Where to look for data sets, subfolders included, before downloading. "
        "Default: $COSGNN_DATA.",
    ),
]
DatasetName = Annotated[
    str, Argument(metavar="DATASET", help="A data set's name, or the path of its zip or folder.")
]
