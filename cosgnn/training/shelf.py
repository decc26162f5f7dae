"""Trainers between fits, kept so that the next fit of the same shape need not capture again."""

from collections.abc import Hashable

from cosgnn.training.trainer import Trainer


class Shelf:
    def __init__(self) -> None:
        self._items: list[tuple[Hashable, Trainer]] = []

    def __len__(self) -> int:
        return len(self._items)

    def put(self, shape: Hashable, trainer: Trainer) -> None:
        self._items.append((shape, trainer))

    def take(self, shape: Hashable) -> Trainer | None:
        for index, (stored, _) in enumerate(self._items):
            if stored == shape:
                return self._items.pop(index)[1]
        return None

    def trim(self, size: int) -> None:
        """Keep only the newest `size`."""
        del self._items[: max(len(self._items) - size, 0)]
