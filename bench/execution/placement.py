"""What a bundle asks of a node, and how many bundles a cluster can hold."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.environment import gpu_count, usable_cores
from cosgnn.errors import InputError
from search_spaces.study import Study

Nodes = Sequence[Mapping[str, Any]]
"""In the form of `ray.nodes()`."""


@dataclass(frozen=True)
class Placement:
    cpus: float
    gpus: float
    most: int | None = None
    """The user's limit on bundles at once."""

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    @property
    def request(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus} if self.gpus else {"CPU": self.cpus}

    def slots(self, nodes: Nodes) -> int:
        total = 0
        for cpus, gpus in _sizes(nodes):
            by_gpu = gpus * math.floor(1 / self.gpus + 1e-9) if self.gpus else math.inf
            total += int(min(cpus / self.cpus + 1e-9, by_gpu))
        return min(total, self.most or total)


def choose_placement(study: Study, nodes: Nodes) -> Placement:
    """Use GPUs if there are any, unless told otherwise; refuse what no node can supply."""
    if study.device == "cpu" and study.gpus_per_bundle:
        raise InputError("--gpus-per-bundle contradicts --device cpu. Leave one of them out.")
    found = any(cpus and gpus for cpus, gpus in _sizes(nodes))
    on_gpu = study.device == "cuda" or study.gpus_per_bundle or (found and study.device is None)
    gpus = (study.gpus_per_bundle or 1.0) if on_gpu else 0.0
    placement = Placement(study.cpus_per_bundle, gpus, study.workers)
    if not placement.slots(nodes):
        sizes = Counter(_sizes(nodes)).items()
        there = "; ".join(f"{count} with {c:g} CPU and {g:g} GPU" for (c, g), count in sizes)
        remedy = (
            "Pass --device cpu, or check the GPU driver and that torch is a CUDA build."
            if gpus and not found
            else "Lower --cpus-per-bundle, or add a node that is large enough."
        )
        raise InputError(
            f"Each bundle asks for {placement.cpus:g} CPU and {gpus:g} GPU, which no node has "
            f"(nodes: {there}). {remedy}"
        )
    return placement


def this_machine(study: Study) -> Nodes:
    gpus = 0 if study.device == "cpu" else gpu_count()
    return [{"Alive": True, "Resources": {"CPU": usable_cores(), "GPU": gpus}}]


def _sizes(nodes: Nodes) -> list[tuple[float, float]]:
    alive = (node["Resources"] for node in nodes if node["Alive"])
    return [(resources.get("CPU", 0), resources.get("GPU", 0)) for resources in alive]
