"""A fit's own state of torch's random generators."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class Randomness:
    def __init__(self, seed: int, device: torch.device) -> None:
        self._generators = [torch.default_generator]
        if device.type == "cuda":
            index = torch.cuda.current_device()  # Also starts CUDA, which fills the generators in.
            self._generators.append(torch.cuda.default_generators[index])
        self._states = [
            torch.Generator(generator.device).manual_seed(seed).get_state()
            for generator in self._generators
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
        for index, generator in enumerate(self._generators):
            incoming, self._states[index] = self._states[index], generator.get_state()
            generator.set_state(incoming)
