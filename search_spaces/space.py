"""A search space: for each setting of a method, the values that a search may try."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cosgnn.errors import InputError, suggest
from search_spaces.documents import (
    Section,
    as_section,
    find_document,
    read_document,
    shipped,
    unquote,
)

Value = bool | int | float | str
Config = dict[str, Value]


@dataclass(frozen=True)
class Choice:
    """Listed values; a single one fixes the setting."""

    values: tuple[Value, ...]

    @property
    def first(self) -> Value:
        return self.values[0]

    @property
    def size(self) -> float:
        return len(self.values)

    @property
    def extremes(self) -> tuple[Value, ...]:
        return self.values

    def __contains__(self, value: Value) -> bool:
        return any(type(own) is type(value) and own == value for own in self.values)

    def describe(self) -> Any:
        return list(self.values)


@dataclass(frozen=True)
class Range:
    """Numbers from low to high, inclusive; whole numbers if both ends are."""

    low: float
    high: float
    log: bool
    first: float

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    @property
    def extremes(self) -> tuple[Value, ...]:
        return (self.low, self.high)

    @property
    def values(self) -> Sequence[Value]:
        """All of them, which only a range of whole numbers has."""
        return range(int(self.low), int(self.high) + 1)

    def __contains__(self, value: Any) -> bool:
        return type(value) is type(self.low) and self.low <= value <= self.high

    def describe(self) -> Any:
        return asdict(self)


Axis = Choice | Range


@dataclass(frozen=True)
class Space:
    """One method's axes, in order of name so that the file's order changes nothing."""

    axes: Mapping[str, Axis]
    places: Mapping[str, str]
    """Where each axis was written."""
    allowed: Sequence[Config] = ()
    """If any, the only combinations that some of the axes may take, with the preferred first."""

    @property
    def first(self) -> Config:
        """The configuration that every search tries first."""
        return self.nearest({name: axis.first for name, axis in self.axes.items()})

    @property
    def size(self) -> float:
        """The number of configurations; infinite with a continuous axis."""
        tied = self.allowed[0] if self.allowed else {}
        free = (axis.size for name, axis in self.axes.items() if name not in tied)
        return math.prod(free) * max(len(self.allowed), 1)

    @property
    def is_users(self) -> bool:
        """Whether any axis was written outside the spaces and studies that are shipped."""
        ours = tuple(
            str(Path(__file__).parent / kind) for kind in ("spaces", "families", "studies")
        )
        return not all(self.places[name].startswith(ours) for name in self.axes)

    def nearest(self, config: Config) -> Config:
        """Return the configuration if it is allowed, and else change the fewest settings."""

        def changes(own: Config) -> int:
            return sum(config[name] != value for name, value in own.items())

        return config | min(self.allowed, key=changes, default={})

    def __or__(self, other: "Space") -> "Space":
        axes = {**self.axes, **other.axes}
        return Space(dict(sorted(axes.items())), {**self.places, **other.places})

    def unquoted(self, keep: Collection[str] = ()) -> "Space":
        """With texts such as "0.25" read as what they spell, but for the settings in `keep`."""
        axes = {
            name: Choice(tuple(unquote_all(axis.values)))
            for name, axis in self.axes.items()
            if isinstance(axis, Choice) and name not in keep
        }
        return Space({**self.axes, **axes}, self.places)

    def fixed(self) -> "Space":
        """The first configuration alone."""
        return Space({name: Choice((value,)) for name, value in self.first.items()}, self.places)

    def describe(self) -> dict[str, Any]:
        """Plain data that `parse_space` reads back."""
        return {name: axis.describe() for name, axis in self.axes.items()}


@dataclass(frozen=True)
class Spaces:
    """Axes for all methods and for single ones, in layers: a later layer overrides an earlier."""

    layers: tuple[tuple[str | None, Space], ...]

    last: tuple[tuple[str | None, Space], ...] = ()
    """A data set's own layers, which also override the `search_space` of a user's class."""

    def without_shipped(self, methods: Collection[str]) -> "Spaces":
        """Leave out what is shipped for methods of these names, which are now a user's."""
        kept = tuple(each for each in self.layers if each[0] not in methods or each[1].is_users)
        return Spaces(kept, self.last)

    def of(self, method: str) -> Space:
        axes: dict[str, Axis] = {}
        places: dict[str, str] = {}
        for owner, layer in (*self.layers, *self.last):
            if owner in (None, method):
                ignored = [] if owner else ignored_axes(method)
                axes |= {name: axis for name, axis in layer.axes.items() if name not in ignored}
                places |= layer.places
        return Space(dict(sorted(axes.items())), places)


def load_spaces(source: str | Path | Mapping[str, Any]) -> Spaces:
    """Read a shipped space by name, a YAML file, or a mapping of the same form."""
    if isinstance(source, Mapping):
        section = as_section(source, "space")
    else:
        section = read_document(find_document(source, "spaces", "space"))
    layers: list[tuple[str | None, Space]] = []
    if "base" in section:
        base, known = str(section["base"]).lower(), shipped("spaces")
        if base not in known:
            place = section.places["base"]
            raise InputError(
                f"{place}: no shipped space is called {base!r}. {suggest(base, known)}"
            )
        layers += load_spaces(base).layers
    layers.append((None, parse_space(section, skip=("base", "methods"))))
    if section.get("methods"):
        methods = as_section(section["methods"], section.places["methods"])
        for name, axes in methods.items():
            layer = parse_space(as_section(axes or {}, methods.places[name]))
            layers.append((name.replace("_", "-"), layer))
    if isinstance(source, str) and source.lower() in shipped("spaces"):
        own = section.get("methods", {})
        for name, entry in family_entries().items():
            like = str(entry.get("like")).replace("-", "_")
            for axes in (own.get(like), entry.get(source.lower())):
                layers += [(name, parse_space(axes))] if axes else []
    return Spaces(tuple(layers))


def ignored_axes(method: str) -> list[str]:
    """Return the axes that this method ignores when they are given for all methods."""
    return family_entries().get(method, Section()).get("ignores", [])


@cache
def family_entries() -> dict[str, Section]:
    """What `families/` adds to the shipped spaces, by method.

    An entry has axes under each shipped space's name. It may list the axes for all methods that
    this one `ignores`, and name a method that it is `like`, whose shipped axes it starts from.
    """
    documents = map(read_document, shipped("families").values())
    return {name.replace("_", "-"): entry for found in documents for name, entry in found.items()}


def parse_space(mapping: Mapping[str, Any], skip: tuple[str, ...] = ()) -> Space:
    section = as_section(mapping, "space")
    axes = {
        name: _parse_axis(section[name], f"{section.places[name]}: {name}")
        for name in sorted(section)
        if name not in skip
    }
    return Space(axes, section.places)


def unquote_all(values: Sequence[Value]) -> list[Value]:
    """Read texts such as "0.25" as values, without repeats. Among words, "off" stays a word."""
    read = [unquote(value) for value in values]
    if any(isinstance(value, str) for value in read):
        read = [old if type(new) is bool else new for old, new in zip(values, read, strict=True)]
    return list(dict.fromkeys(read))


def _parse_axis(value: Any, place: str) -> Axis:
    if isinstance(value, Mapping):
        return _parse_range(as_section(value, place), place)
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values or not all(isinstance(item, Value) for item in values):
        raise InputError(
            f"{place} needs a value, a list such as [32, 64], or a range such as "
            "{low: 1e-4, high: 1e-2, log: true}."
        )
    for item in values:
        if isinstance(item, float) and not math.isfinite(item):
            raise InputError(f"{place} must be finite, got {item}.")
        if isinstance(item, str) and "," in item:
            raise InputError(
                f"{place} is the text {item!r}. Put a list in brackets, as in [32, 64], "
                "and write decimals with a point."
            )
    return Choice(tuple(dict.fromkeys(values)))


def _parse_range(section: Section, place: str) -> Range:
    keys = ("low", "high", "log", "first")
    for key in section:
        if key not in keys:
            raise InputError(f"{place} has an unknown key {key!r}. {suggest(key, keys)}")
    low, high, log, first = (unquote(({"log": False} | section).get(key)) for key in keys)
    if not (_is_number(low) and _is_number(high)):
        raise InputError(f"{place} needs the numbers low and high.")
    if low >= high:
        raise InputError(f"{place} needs low below high, got {low} and {high}.")
    if not isinstance(log, bool) or (log and low <= 0):
        raise InputError(f"{place}: log must be true or false, and true needs low above 0.")
    whole = isinstance(low, int) and isinstance(high, int)
    if first is None:
        first = math.sqrt(low * high) if log else (low + high) / 2
    elif not (_is_number(first) and low <= first <= high):
        raise InputError(f"{place} needs first between low and high, got {first!r}.")
    if whole:
        return Range(low, high, log, round(first))
    return Range(float(low), float(high), log, float(first))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
