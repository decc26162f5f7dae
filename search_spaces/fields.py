"""The kinds of value in a study, in the forms in which people give them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
_NAMES_ONLY = "should be a list of names, with their settings under `per_dataset:`"


@dataclass(frozen=True)
class InMemory:
    """A data set that was passed as an object."""

    name: str
    graphs: Any = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.name


def split_names(value: Any) -> Any:
    """A list, or names separated by commas, without blanks and repeats."""
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        items = [items]
    if not all(map(_is_name, items)):
        raise ValueError("should be a list of names")
    names = (str(item).strip() for item in items if item is not None)
    return list(dict.fromkeys(filter(None, names)))


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _duration(value: Any) -> Any:
    """Seconds, from a number, from "1h30m", or from Slurm's "[[D-]HH:]MM:SS"."""
    if not isinstance(value, str):
        return value
    text = _lower(value)
    if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        parts = zip(clock.groups("0"), _SECONDS.values(), strict=True)
        return sum(int(amount) * seconds for amount, seconds in parts)
    if re.fullmatch(f"({_AMOUNT})+", text):
        return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    raise ValueError("should be a duration such as 90s, 30m, 1h30m or 12:00:00")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _space(value: Any) -> Any:
    if not isinstance(value, str | Path | Mapping):
        raise ValueError("should be a shipped space's name, a file, or `setting: values` lines")
    return value


def _sources(value: Any) -> Any:
    """Names and paths; from Python also data sets, or a mapping from names to them."""
    if isinstance(value, Mapping):
        if any(_is_name(item) or isinstance(item, Mapping) for item in value.values()):
            raise ValueError(_NAMES_ONLY)
        return [InMemory(str(name), graphs) for name, graphs in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    if all(map(_is_name, items)):
        return split_names(value)
    if any(isinstance(item, Mapping | float) for item in items):
        raise ValueError(_NAMES_ONLY)
    if _is_graph(items[0]):
        items = [items]
    sources = [item if _is_name(item) else _in_memory(item) for item in items if item is not None]
    if len(set(map(str, sources))) < len(sources):
        raise ValueError("should each have a name of their own, as in {'mine': graphs}")
    return [str(item) if _is_name(item) else item for item in sources]


def _is_name(item: Any) -> bool:
    return isinstance(item, str | int | Path | None)


def _is_graph(item: Any) -> bool:
    """One PyG or NetworkX graph, as opposed to a collection of them."""
    return hasattr(type(item), "edge_attrs") or hasattr(type(item), "adjacency")


def _in_memory(item: Any) -> InMemory:
    if isinstance(item, InMemory):
        return item
    return InMemory(str(getattr(item, "name", None) or "graphs"), item)


def _columns(value: Any) -> Any:
    """Take one column name or several. Text is not split, since a name may hold commas."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return tuple(map(_text, value if several else [value]))


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


def stem(source: object) -> str:
    """A data set's name or file name, whatever its folder, ending and spelling."""
    name = str(source).strip().lower().removeprefix("tu:").strip()
    return re.sub(r"[-\s]", "_", Path(name).name.partition(".")[0])


Lower = BeforeValidator(_lower)
Duration = BeforeValidator(_duration)
Names = Annotated[list[str], BeforeValidator(split_names), Field(min_length=1)]
Sources = Annotated[list[Any], BeforeValidator(_sources), Field(min_length=1)]
Columns = Annotated[tuple[str, ...], BeforeValidator(_columns)]
Text = Annotated[str | None, BeforeValidator(_text)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Seconds = Annotated[float | None, Duration]
SpaceSource = Annotated[Any, BeforeValidator(_space)]
