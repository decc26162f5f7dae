"""Graphs without their labels, and what has lately been computed from them."""

from collections.abc import Callable, Hashable
from typing import Any

from cosgnn.data.graphs import Graphs
from cosgnn.metering import Shared
from cosgnn.structure.table import Structure

SHARED_BYTES = 2**30


class Workspace:
    """Lets the fits on one data set, or the members of one ensemble, share their preprocessing.

    Args:
        structure: The statistics of the graphs, if any method needs them.
        many_fits: Whether so many fits will follow that a whole kernel matrix pays off.
    """

    def __init__(
        self, graphs: Graphs, structure: Structure | None = None, *, many_fits: bool = True
    ) -> None:
        self.graphs, self.structure, self.many_fits = graphs, structure, many_fits
        self._kept: dict[Hashable, Shared[Any]] = {}

    def shared[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Build something, or reuse it. Past `SHARED_BYTES`, the least recently used go first."""
        if (found := self._kept.pop(key, None)) is None:
            while sum(getattr(k.value, "nbytes", 0) for k in self._kept.values()) > SHARED_BYTES:
                del self._kept[next(iter(self._kept))]
            found = Shared(repr(key), build)
        self._kept[key] = found
        return found.use()
