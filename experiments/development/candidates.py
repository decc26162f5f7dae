"""The fits that the development experiment trains. They were listed before any was run."""

import random
from typing import Any

from experiments.development.halves import Candidate
from search_spaces.space import load_spaces

SEARCHED = ("gin", "cos-gcn")
"""The methods on which opening rounds are compared."""
PORTFOLIO: list[dict[str, Any]] = [
    {},
    {"readout": "sum", "num_layers": 4, "dropout": 0.0},
    {"readout": "max", "hidden_channels": 128, "lr": 0.001},
    {"readout": "sum", "hidden_channels": 32, "num_layers": 2, "lr": 0.01, "batch_size": 64},
]
DRAWS = 5


def candidate(method: str, refitted: bool = False, **changes: Any) -> Candidate:
    """The first configuration of the method's default space, with these changes."""
    return Candidate(method, load_spaces("default").of(method).first | changes, refitted)


def portfolio(method: str, size: int = len(PORTFOLIO)) -> list[Candidate]:
    return [candidate(method, **changes) for changes in PORTFOLIO[:size]]


def drawn(method: str) -> list[Candidate]:
    """Random configurations of the default space, which differ between methods."""
    axes, rng = load_spaces("default").of(method).axes, random.Random(method)
    return [
        Candidate(method, {name: rng.choice(axis.values) for name, axis in axes.items()})
        for _ in range(DRAWS)
    ]


def members() -> dict[str, list[Candidate]]:
    """What an ensemble may draw on, by method."""
    found = {method: portfolio(method) for method in SEARCHED}
    found["wl-oa"] = [candidate("wl-oa", depth=depth) for depth in (3, 1, 5, 2)]
    found["trees"] = [candidate("trees"), candidate("trees", max_leaf_nodes=8)]
    found |= {method: portfolio(method, 2) for method in ("gine", "cos-gin", "cos-gine")}
    singles = ("ltp", "fingerprints", "mlp", "gine-vn", "gatedgcn", "pna")
    return found | {method: [candidate(method)] for method in singles}
