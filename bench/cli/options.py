"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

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
    str, Argument(metavar="DATASET", help="A data set's name, or the path of its file or folder.")
]


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


LabelColumns = Annotated[
    list[str] | None, _column("What to predict. Repeat the flag for several tasks.")
]
PositiveClass = Annotated[
    str | None,
    Option(metavar="LABEL", help="Of two classes. Default: what its word means, else the rarer."),
]
SmilesColumn = Annotated[str | None, _column("Holds the molecules.")]
IdColumn = Annotated[str | None, _column("Names the graphs.")]
GroupColumn = Annotated[
    str | None, _column("Equal values stay on one side of a split; or `scaffold`.")
]
SplitColumn = Annotated[
    str | None, _column("Holds train, validation and test, or fold numbers; or `scaffold`.")
]
Categories = Annotated[list[str] | None, _column("Input categories. Repeat it for several.")]
Numbers = Annotated[list[str] | None, _column("Input numbers. Repeat it for several.")]


def study_keys(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given and are keys of a study."""
    from search_spaces.study import Study

    given = {key: value for key, value in flags.items() if value not in ((), [])}
    return {key: value for key, value in given.items() if key in Study.model_fields}


def given_options(flags: dict[str, Any]) -> Any:
    """The `DataOptions` among a command's flags."""
    from dataclasses import fields

    from cosgnn.data.options import DataOptions

    names = (option.name for option in fields(DataOptions))
    return DataOptions(**{name: flags[name] for name in names if flags.get(name)})
