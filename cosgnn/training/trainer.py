"""A model with its optimiser and captured steps, which later fits of the same shape take over."""

from collections.abc import Generator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from cosgnn.training.adam import FlatAdam
from cosgnn.training.building import Model
from cosgnn.training.lanes import Lane
from cosgnn.training.passes import Pass
from cosgnn.training.store import DeviceStore, RawBatch

UNLABELLED = -100
MIN_PREDICTION_BATCH = 64


class Trainer:
    """Queues training and prediction passes on its lane, which must be active."""

    def __init__(
        self,
        model: Model,
        store: DeviceStore,
        lane: Lane,
        batch_size: int,
        num_classes: int,
        *,
        captured: bool,
    ) -> None:
        self.model, self.lane, self.captured = model, lane, captured
        self.optimiser = FlatAdam(model)
        self._labels = torch.empty(store.spare_graph + 1, dtype=torch.int64, device=store.device)
        batch_size = min(batch_size, store.spare_graph)
        self._training = Pass(store, lane, batch_size, (), captured=captured)
        batch_size = max(batch_size, MIN_PREDICTION_BATCH)
        self._prediction = Pass(
            store, lane, batch_size, (batch_size, num_classes), captured=captured
        )

    def take_over(self, model: Model) -> None:
        """Start afresh from another model of the same shape, in place."""
        self.model.load_state_dict(model.state_dict())
        self.optimiser.reset()

    def set_labels(self, graphs: NDArray[np.int64], labels: NDArray[np.int64]) -> None:
        """Give the training graphs' labels. No others reach the device."""
        known = np.full(len(self._labels), UNLABELLED)
        known[graphs] = labels
        self.lane.upload(known, self._labels)

    def train(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """One epoch in the given order. Returns each batch's mean loss, as `Pass.run` does."""
        self.model.train()
        return self._training.run(self._train_step, graphs)

    def predict(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """Returns log-probabilities [graphs, classes], as `Pass.run` does."""
        if self.model.training:
            self.model.eval()
        batches = yield from self._prediction.run(self._predict_step, graphs)
        return batches.reshape(-1, batches.shape[-1])[: len(graphs)]

    def _train_step(self, batch: RawBatch, graph_ids: Tensor) -> Tensor:
        labels = self._labels.index_select(0, graph_ids)
        with torch.enable_grad():
            loss = cross_entropy(self.model(batch), labels, ignore_index=UNLABELLED)
        self.optimiser.step(loss)
        return loss.detach()

    @torch.no_grad()
    def _predict_step(self, batch: RawBatch, graph_ids: Tensor) -> Tensor:
        return self.model(batch).log_softmax(dim=1)
