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


def _methods(value: Any) -> Any:
    """Names and paths; from Python also the classes of models."""
    items = value if isinstance(value, list | tuple) else [value]
    if built := [item for item in items if hasattr(type(item), "state_dict")]:
        name = type(built[0]).__name__
        raise ValueError(f"should hold the class {name} and not {name}(...), as each fit builds it")
    if not any(isinstance(item, type) for item in items):
        return split_names(value)
    named = (
        own for item in items for own in ([item] if isinstance(item, type) else split_names(item))
    )
    return list(dict.fromkeys(named))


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


def _amount(value: Any) -> Any:
    """Read "500k", "1.5M" and "500,000" as the numbers that they stand for."""
    if not isinstance(value, str):
        return _not_boolean(value)
    if short := re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d+)?) ?([km]?)", _lower(value)):
        return round(float(short[1]) * {"": 1, "k": 10**3, "m": 10**6}[short[2]], 6)
    return re.sub(r"(?<=\d)[, _](?=\d{3}\b)", "", value)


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
Methods = Annotated[list[Any], BeforeValidator(_methods), Field(min_length=1)]
Sources = Annotated[list[Any], BeforeValidator(_sources), Field(min_length=1)]
Columns = Annotated[tuple[str, ...], BeforeValidator(_columns)]
Text = Annotated[str | None, BeforeValidator(_text)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Amount = Annotated[int, BeforeValidator(_amount)]
Seconds = Annotated[float | None, Duration]
SpaceSource = Annotated[Any, BeforeValidator(_space)]
