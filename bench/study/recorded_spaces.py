"""A run keeps its spaces when a release changes the shipped ones, though not when its user does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.methods.hooks import HOOKS
from bench.run.record import Record
from search_spaces.documents import shipped
from search_spaces.space import Space, load_spaces, parse_space


def space_request(source: Any, space: Space) -> dict[str, Any]:
    """The shipped spaces that a method's space was built on, and the axes that the user wrote."""
    places = [place for _, layer in load_spaces(source).layers for place in layer.places.values()]
    bases = [
        name for name, path in shipped("spaces").items() if any(_is_in(p, path) for p in places)
    ]
    ours = [path for kind in ("spaces", "families") for path in shipped(kind).values()]
    written = {
        name: axis.describe()
        for name, axis in space.axes.items()
        if name not in HOOKS and not any(_is_in(space.places[name], path) for path in ours)
    }
    return {"bases": bases, "axes": written}


def recorded_spaces(
    record: Record,
    spaces: Mapping[str, Space],
    requests: Mapping[str, dict[str, Any]],
    source: Any,
) -> dict[str, Space]:
    """Those that differ from `spaces` although the user asks for what they asked for before."""
    kept = {}
    for name in (name for name in spaces if name in record.methods):
        was, request = record.methods[name], requests[name]
        if was.space_request is not None:
            is_same = was.space_request == request
        else:  # The first runs recorded only where their latest command found its space.
            is_same = record.sources.space == source and all(
                was.space.get(axis) == values for axis, values in request["axes"].items()
            )
        if is_same and was.space != spaces[name].describe():
            kept[name] = parse_space(was.space)
    return kept


def _is_in(place: str, document: Path) -> bool:
    return place.startswith(f"{document}, ")
