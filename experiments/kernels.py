"""Kernel matrices of whole data sets, against GraKeL. Each side starts from its own input form.

GraKeL's graphlets are unlabelled, so ours are too here. Only its quickest kernel meets the larger
sets, to keep the benchmark short.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import grakel
import numpy as np
from threadpoolctl import threadpool_limits

from cosgnn.classical.kernels.base import GraphKernel
from cosgnn.classical.kernels.graphlet import Graphlet
from cosgnn.classical.kernels.matrix import kernel_values
from cosgnn.classical.kernels.propagation import Propagation
from cosgnn.classical.kernels.wl import WL, WLOptimalAssignment
from cosgnn.data.graphs import Graphs
from cosgnn.data.loading import load_dataset
from experiments.table import Row

SMALL_SETS = ("MUTAG", "ENZYMES")
CASES = (
    ("wl", WL(depth=3), partial(grakel.WeisfeilerLehman, n_iter=3), ("IMDB-BINARY", "NCI1")),
    (
        "wl-oa",
        WLOptimalAssignment(depth=3),
        partial(grakel.WeisfeilerLehmanOptimalAssignment, n_iter=3),
        (),
    ),
    ("propagation", Propagation(depth=4), partial(grakel.Propagation, t_max=5, random_state=0), ()),
    ("graphlet", Graphlet(node_labels=False), partial(grakel.GraphletSampling, k=3), ()),
)


def measure(data_dir: Path, quick: bool) -> list[Row]:
    rows = []
    for method, ours, theirs, larger in CASES:
        for name in SMALL_SETS[:1] if quick else (*SMALL_SETS, *larger):
            graphs = load_dataset(name, data_dir).graphs
            converted = to_grakel(graphs)
            with threadpool_limits(1):
                # The first call compiles or loads the kernels.
                own = min(_seconds(_matrix, ours, graphs) for _ in range(3))
                other = _seconds(theirs().fit_transform, converted)
            rows.append(Row("a kernel matrix", "GraKeL", f"{method} {name}", own, other))
    return rows


def to_grakel(graphs: Graphs) -> list[list[Any]]:
    """Each graph as its adjacency lists and its nodes' first labels."""
    columns = graphs.node_labels.T
    labels = columns[0] if len(columns) else np.zeros(graphs.num_nodes, np.int64)
    converted = []
    for first, last in pairwise(graphs.node_ptr):
        spans = pairwise(graphs.edge_ptr[first : last + 1])
        edges = {v: (graphs.neighbours[a:b] - first).tolist() for v, (a, b) in enumerate(spans)}
        converted.append([edges, dict(enumerate(labels[first:last].tolist()))])
    return converted


def _matrix(kernel: GraphKernel, graphs: Graphs) -> object:
    counts = kernel.histograms(graphs).counts
    return kernel_values(counts, counts.tocsc(), kernel.intersects)


def _seconds(action: Callable[..., object], *arguments: Any) -> float:
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started
