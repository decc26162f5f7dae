"""Runs a trained model over graphs, outside the training loop."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn.nn.batch import GraphBatch
from cosgnn.training.device.passes import Part, Pass, finish, join
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.device.streams import stream_pool
from cosgnn.training.model.building import Model

BATCH_ROWS = 2048
"""Small enough for a CPU's cache. A GPU takes 32 times as many."""
MIN_USES = 8
"""A recording serves one call, and costs about as much as so many replays save."""


@torch.no_grad()
def apply(model: Model, store: DeviceStore, embeddings: bool = False) -> NDArray[np.float32]:
    """Return each graph's predictions and then, if asked, what the classifier was given for it."""
    graphs = np.arange(store.spare_graph)

    def columns(batch: GraphBatch) -> Tensor:
        raw = model.objective(model.network(batch))
        return torch.cat([raw, model.network.embed(batch)], dim=1) if embeddings else raw

    def step(parts: Iterable[Part]) -> Tensor:
        return join([columns(model.encode(part.batch)) for part in parts])

    outputs = width = model.objective.outputs
    if embeddings:
        width = columns(model.eval().encode(store.exact_batch(graphs[:1]))).shape[1]
    wanted = BATCH_ROWS * (1 if store.device.type == "cpu" else 32)
    size = int(np.clip(wanted / (store.graph_rows[graphs].mean() + 1), 1, len(graphs)))
    graph_bytes = model.network.graph_bytes(store.graph_rows)
    padded = model.claims.capturable and len(graphs) >= MIN_USES * size
    with closing(stream_pool(store.device).open()) as stream, stream.active():
        one_pass = Pass(
            store, stream, size, (size, width),
            graph_bytes=graph_bytes, padded=padded, min_uses=MIN_USES,
        )  # fmt: skip
        batches = finish(one_pass.run(step, graphs, model.eval))
        stream.drain()
    raw, embedded = np.hsplit(batches.reshape(-1, width)[: len(graphs)], [outputs])
    return np.hstack([model.objective.from_raw(raw), embedded])


@torch.no_grad()
def embed_exactly(model: Model, store: DeviceStore) -> NDArray[np.float64]:
    """Return what the classifier is given for each graph. The model is left in double precision."""
    graphs, model = np.arange(store.spare_graph), model.eval().double()
    cuts = 1 + np.flatnonzero(np.diff(store.graph_rows[graphs].cumsum() // (4 * BATCH_ROWS)))
    batches = (_in_double(store.exact_batch(part)) for part in np.split(graphs, cuts))
    return np.concatenate([model.network.embed(model.encode(batch)).numpy() for batch in batches])


def _in_double(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.double() if value.is_floating_point() else value
    if isinstance(value, Mapping):
        return {name: _in_double(item) for name, item in value.items()}
    return type(value)(*map(_in_double, value)) if isinstance(value, tuple) else value
