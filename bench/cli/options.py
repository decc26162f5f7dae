"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DATA_DIR_HELP = (
    "Where to look for data sets, subfolders included, before downloading. Default: $COSGNN_DATA."
)
DataDir = Annotated[Path | None, Option(metavar="DIR", help=DATA_DIR_HELP)]
DatasetName = Annotated[
    str, Argument(metavar="DATASET", help="A data set's name, or the path of its file or folder.")
]


def group(title: str) -> Callable[..., Any]:
    """Return a maker of options that `--help` lists under this title."""

    def option(metavar: str | None, text: str, *names: str) -> Any:
        return Option(*names, metavar=metavar, help=text, rich_help_panel=title)

    return option


_column = group("Columns of your own data")

LabelColumns = Annotated[
    list[str] | None, _column("COLUMN", "What to predict. Repeat the flag for several columns.")
]
PositiveClass = Annotated[
    str | None,
    _column(
        "LABEL",
        "Which of two classes is positive. Default: one called yes, active or the like, or else "
        "the rarer.",
    ),
]
SmilesColumn = Annotated[str | None, _column("COLUMN", "Holds the molecules.")]
IdColumn = Annotated[str | None, _column("COLUMN", "Names the graphs.")]
GroupColumn = Annotated[
    str | None,
    _column(
        "COLUMN",
        "Graphs with equal values stay on one side of a split. `scaffold` groups molecules.",
    ),
]
SplitColumn = Annotated[
    str | None,
    _column(
        "COLUMN",
        "Holds train, validation and test, or fold numbers. `scaffold` splits molecules as OGB "
        "does.",
    ),
]
Categories = Annotated[
    list[str] | None, _column("COLUMN", "An input that is a category. Repeat it for several.")
]
Numbers = Annotated[
    list[str] | None, _column("COLUMN", "An input that is a number. Repeat it for several.")
]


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
