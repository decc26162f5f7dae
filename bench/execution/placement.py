"""What a bundle asks of a node, and how many bundles a cluster can hold."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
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
    can_grow: bool = False
    """Whether an autoscaler may add nodes for bundles that wait."""

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    @property
    def on_cpus(self) -> "Placement":
        return replace(self, gpus=0)

    def slots(self, nodes: Nodes) -> int:
        total = 0
        for cpus, gpus in _sizes(nodes):
            by_gpu = gpus * math.floor(1 / self.gpus + 1e-9) if self.gpus else math.inf
            total += int(min(cpus / self.cpus + 1e-9, by_gpu))
        return min(total, self.most or total)


def choose_placement(
    study: Study, nodes: Nodes, uses_gpu: bool = True, joined: bool = False
) -> Placement:
    """Use GPUs if there are any, unless told otherwise; refuse what no node can ever supply.

    Args:
        uses_gpu: Whether any of the study's methods could.
        joined: Whether the nodes are those of a cluster that was there before the sweep.
    """
    if study.device == "cpu" and study.gpus_per_bundle:
        raise InputError("--gpus-per-bundle contradicts --device cpu. Leave one of them out.")
    found = any(cpus and gpus for cpus, gpus in _sizes(nodes))
    on_gpu = study.device == "cuda" or study.gpus_per_bundle or (found and study.device is None)
    gpus = (study.gpus_per_bundle or 1.0) if on_gpu and uses_gpu else 0.0
    can_grow = joined and (bool(study.workers) or _seems_autoscaled(nodes))
    placement = Placement(study.cpus_per_bundle, gpus, study.workers, can_grow)
    if not placement.slots(nodes) and not can_grow:
        sizes = Counter(_sizes(nodes)).items()
        there = "; ".join(f"{count} with {c:g} CPU and {g:g} GPU" for (c, g), count in sizes)
        remedy = (
            "Pass --device cpu, or check the GPU driver and that torch is a CUDA build."
            if gpus and not found
            else "Lower --cpus-per-bundle, or add a node that is large enough."
        )
        remedy += " To wait for an autoscaler to add such nodes, pass --workers N." * joined
        raise InputError(
            f"Each bundle asks for {placement.cpus:g} CPU and {gpus:g} GPU, which no node has "
            f"(nodes: {there}). {remedy}"
        )
    return placement


def this_machine(study: Study) -> Nodes:
    gpus = 0 if study.device == "cpu" else gpu_count()
    return [{"Alive": True, "Resources": {"CPU": usable_cores(), "GPU": gpus}}]


def _seems_autoscaled(nodes: Nodes) -> bool:
    """Ray has no public way to ask, so this goes by what KubeRay and Ray's launcher leave."""
    return (
        not any(cpus for cpus, _ in _sizes(nodes))
        or any("ray.io/node-group" in node.get("Labels", ()) for node in nodes)
        or "RAY_CLUSTER_NAME" in os.environ
        or Path("~/ray_bootstrap_key.pem").expanduser().exists()
    )


def _sizes(nodes: Nodes) -> list[tuple[float, float]]:
    alive = (node["Resources"] for node in nodes if node["Alive"])
    return [(resources.get("CPU", 0), resources.get("GPU", 0)) for resources in alive]
