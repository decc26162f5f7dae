"""A fit's own state of the global random generators: torch's, NumPy's and Python's."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


class Randomness:
    def __init__(self, seed: int, device: torch.device) -> None:
        generators = [torch.default_generator]
        if device.type == "cuda":
            index = torch.cuda.current_device()  # Also starts CUDA, which fills the generators in.
            generators.append(torch.cuda.default_generators[index])
        self._accessors: list[tuple[Callable[[], Any], Callable[[Any], Any]]] = [
            *((generator.get_state, generator.set_state) for generator in generators),
            (np.random.get_state, np.random.set_state),
            (random.getstate, random.setstate),
        ]
        self.states: list[Any] = [
            *(torch.Generator(each.device).manual_seed(seed).get_state() for each in generators),
            np.random.RandomState(seed % 2**32).get_state(),
            random.Random(seed).getstate(),
        ]

    @contextmanager
    def active(self) -> Iterator[None]:
        """Within this, random draws go on from where they last left off within it."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for index, (get_state, set_state) in enumerate(self._accessors):
            incoming, self.states[index] = self.states[index], get_state()
            set_state(incoming)
