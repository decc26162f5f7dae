"""A model with its optimiser and captured steps, which later fits of the same shape take over."""

from collections.abc import Generator, Iterable
from functools import partial, reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from cosgnn.nn.blocks import NormRelu
from cosgnn.training.adam import FlatAdam
from cosgnn.training.building import Model
from cosgnn.training.lanes import Lane
from cosgnn.training.passes import Part, Pass
from cosgnn.training.spec import TrainConfig
from cosgnn.training.store import DeviceStore

UNLABELLED = -100
MIN_PREDICTION_BATCH = 64


def _mean_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Over the labelled graphs. Labels are class indices, or rows of probabilities or of zeros."""
    if labels.dim() == 1:
        return cross_entropy(logits, labels, ignore_index=UNLABELLED)
    return cross_entropy(logits, labels, reduction="sum") / labels.sum()


class Trainer:
    """Queues training and prediction passes on its lane, which must be active.

    `synthetic` holds the soft labels, [graphs, classes], of the store's last graphs, if those were
    made for this fit.
    """

    def __init__(
        self,
        model: Model,
        store: DeviceStore,
        lane: Lane,
        config: TrainConfig,
        num_classes: int,
        *,
        captured: bool,
        synthetic: np.ndarray | None = None,
    ) -> None:
        self.model, self.lane, self.captured = model, lane, captured
        self.optimiser = FlatAdam(model)
        self.synthetic, self._spare_graph = synthetic, store.spare_graph
        shape, dtype = ((), torch.int64) if synthetic is None else ((num_classes,), torch.float32)
        self._labels = torch.empty(store.spare_graph + 1, *shape, dtype=dtype, device=store.device)
        self._norms = [module for module in model.modules() if isinstance(module, NormRelu)]
        self._clip = config.clip
        self._make_pass = partial(
            Pass,
            store,
            lane,
            graph_bytes=model.network.graph_bytes(store.graph_rows),
            captured=captured,
        )
        batch_size = min(config.batch_size, store.spare_graph)
        self._training = self._make_pass(batch_size, ())
        self._num_classes = num_classes
        self.set_prediction_batch(max(batch_size, MIN_PREDICTION_BATCH))

    def set_prediction_batch(self, size: int) -> None:
        self._prediction = self._make_pass(size, (size, self._num_classes))

    def take_over(self, model: Model) -> None:
        """Start afresh from another model of the same shape, in place."""
        self.model.load_state_dict(model.state_dict())
        self.optimiser.reset()

    def set_labels(self, graphs: NDArray[np.int64], labels: NDArray[np.int64]) -> None:
        """Give the training graphs' labels. No others reach the device."""
        if self.synthetic is None:
            known = np.full(len(self._labels), UNLABELLED)
            known[graphs] = labels
        else:
            known = np.zeros(self._labels.shape, np.float32)
            known[graphs, labels] = 1
            known[-1 - len(self.synthetic) : -1] = self.synthetic
        self.lane.upload(known, self._labels)

    def with_synthetic(self, graphs: NDArray[np.int64]) -> NDArray[np.int64]:
        """All that an epoch visits: the training graphs, then any that were made from them."""
        made = 0 if self.synthetic is None else len(self.synthetic)
        return np.append(graphs, np.arange(self._spare_graph - made, self._spare_graph))

    def train(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """One epoch in the given order. Returns each batch's mean loss, as `Pass.run` does."""
        self.model.train()
        # With few steps an epoch, moments from earlier epochs belong to quite different weights.
        for norm in self._norms:
            norm.restart()
        return self._training.run(self._train_step, graphs)

    def predict(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """Returns log-probabilities [graphs, classes], as `Pass.run` does."""
        if self.model.training:
            self.model.eval()
        batches = yield from self._prediction.run(self._predict_step, graphs)
        return batches.reshape(-1, batches.shape[-1])[: len(graphs)]

    def _train_step(self, parts: Iterable[Part]) -> Tensor:
        losses: list[Tensor] = []
        for batch, graph_ids, share in parts:
            labels = self._labels.index_select(0, graph_ids)
            criterion = partial(_mean_cross_entropy, labels=labels)
            with torch.enable_grad():
                loss = self.model.network.loss(self.model.encode(batch), criterion)
                loss = loss if share == 1 else share * loss
            self.optimiser.backward(loss, accumulate=bool(losses))
            losses.append(loss.detach())
        self.optimiser.step(self._clip)
        return reduce(torch.add, losses)

    @torch.no_grad()
    def _predict_step(self, parts: Iterable[Part]) -> Tensor:
        return torch.cat([self.model(part.batch).log_softmax(dim=1) for part in parts])
