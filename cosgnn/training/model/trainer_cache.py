"""Trainers between fits, kept so that the next fit of the same shape need not record again."""

import math
from collections.abc import Hashable

from cosgnn.gpu.levels import MAX_FITS_AT_ONCE
from cosgnn.training.model.trainer import ModelTrainer


class TrainerCache:
    def __init__(self, max_bytes: float = math.inf) -> None:
        self._items: list[tuple[Hashable, ModelTrainer]] = []
        self._max_bytes = max_bytes

    def __len__(self) -> int:
        return len(self._items)

    def put(self, shape: Hashable, trainer: ModelTrainer) -> None:
        self._items.append((shape, trainer))
        while len(self) > MAX_FITS_AT_ONCE or self._bytes() > self._max_bytes:
            self.evict_oldest()

    def take(self, shape: Hashable) -> ModelTrainer | None:
        for index, (stored, _) in enumerate(self._items):
            if stored == shape:
                return self._items.pop(index)[1]
        return None

    def evict_oldest(self) -> None:
        self._items.pop(0)[1].stream.close()

    def clear(self) -> None:
        while self._items:
            self.evict_oldest()

    def _bytes(self) -> int:
        return sum(trainer.nbytes for _, trainer in self._items)
