"""The fits that the development experiment trains."""

from collections.abc import Sequence
from typing import Any

from bench.search.protocol import ROUND, Protocol
from bench.search.sampling import propose
from cosgnn.training.metrics import METRICS
from experiments.development.halves import EPOCHS, Candidate
from search_spaces.space import Config, load_spaces


def candidate(method: str, **changes: Any) -> Candidate:
    """The first configuration of the method's default space, with these changes."""
    return Candidate(method, load_spaces("default").of(method).first | changes)


def opening_round(method: str, portfolio: Sequence[Config]) -> list[Candidate]:
    """What a sweep tries first at its default seed."""
    rules = {"sampler": "tpe", "pruning": True, "epochs": EPOCHS, "seed": 0, "repeats": 1}
    protocol = Protocol(metric=METRICS["accuracy"], portfolio=portfolio, **rules)
    configs = propose(load_spaces("default").of(method), protocol, 0, [], ROUND, {})
    return [Candidate(method, config) for config in configs]
