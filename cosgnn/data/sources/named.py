"""What a named data set is, and how its files are looked for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, list_files, without_originals
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.tabular.table_files import TABLE_SUFFIXES
from cosgnn.errors import InputError
from cosgnn.text import plain_name


@dataclass(frozen=True)
class Location:
    """Where a named data set was found, and how to load it from there."""

    place: str
    load: Callable[[DataOptions, Progress], Dataset]


@dataclass(frozen=True)
class NamedDataset:
    name: str
    find: Callable[[list[File]], Location | None]
    """Looks for the data set among the files of a folder."""
    urls: Mapping[str, str] = field(default_factory=dict)
    """The address of each of its files, by the file's name."""
    origin: str = ""
    """Where the user can get it, if it cannot be downloaded unattended."""
    regression: bool = False
    since: int = 1
    """The first version of the data in which the name came before a user's file of that name."""


def file_named(
    name: str, files: list[File], suffixes: tuple[str, ...] = TABLE_SUFFIXES
) -> File | None:
    """Find the file of that name, by default a table. Several must have the same content."""
    named = (file for file in files if plain_name(name) in plain_name(file.member))
    found = [
        f for f in named if plain_name(f.path.stem) == plain_name(name) and f.suffix in suffixes
    ]
    found = without_originals(found)
    for other in found[1:]:
        if other.read() != found[0].read():
            raise InputError(
                f"{found[0].place} and {other.place} both hold a data set {name}, and they "
                "differ. Give the path of the one you mean."
            )
    return found[0] if found else None


def containers(files: list[File], names: tuple[str, ...]) -> Iterator[tuple[Path, list[File]]]:
    """Yield the data folder and its files, and then each zip in it that has one of these names."""
    if files:
        yield files[0].container, files
    for file in files:
        if file.member.lower().endswith(".zip") and plain_name(file.path.stem) in names:
            yield Path(file.place), list_files(Path(file.place))
