"""Runs a trained model over graphs, outside the training loop."""

import numpy as np
import torch
from numpy.typing import NDArray

from cosgnn.training import passes
from cosgnn.training.building import Model
from cosgnn.training.store import DeviceStore

BATCH_ROWS = 2048
"""Small enough for a CPU's cache."""


@torch.no_grad()
def apply(
    model: Model, store: DeviceStore, graphs: NDArray[np.int64], embeddings: bool = False
) -> tuple[NDArray[np.float32], NDArray[np.float32] | None]:
    """Return the graphs' predictions and, if asked, what the classifier was given for each."""
    if model.training:
        model.eval()
    rows = store.graph_rows[graphs]
    load = (rows + 1) / (BATCH_ROWS if store.device.type == "cpu" else 32 * BATCH_ROWS)
    if (sizes := model.network.graph_bytes(rows)) is not None:
        load = np.maximum(load, sizes / passes.PART_BYTES)
    cuts = 1 + np.flatnonzero(np.diff(np.cumsum(load).astype(int)))
    raw, embedded = [], []
    for part in np.split(graphs, cuts):
        batch = model.encode(store.exact_batch(part))
        raw.append(model.objective(model.network(batch)).cpu().numpy())
        if embeddings:
            embedded.append(model.network.embed(batch).cpu().numpy())
    predictions = model.objective.predictions(np.concatenate(raw))
    return predictions, np.concatenate(embedded) if embeddings else None
