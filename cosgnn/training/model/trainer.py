"""A model with its optimiser and recorded steps, which later fits of the same shape take over."""

from collections.abc import Callable, Generator, Iterable
from functools import partial, reduce

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn.ops.precision import bf16_products
from cosgnn.training.device.passes import Part, Pass, join
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.device.streams import Stream
from cosgnn.training.model.building import Model, is_shipped
from cosgnn.training.model.moments import RunningMoments
from cosgnn.training.model.optimiser import Optimiser
from cosgnn.training.spec import TrainConfig

MIN_PREDICTION_BATCH = 64
MOMENT_GRAPHS = 128
"""Training graphs on which batch norm's moments are taken for averaged weights."""


class ModelTrainer:
    """Queues training and prediction passes on its stream, which must be active.

    `synthetic` holds the soft labels, [graphs, classes], of the store's last graphs, if those were
    made for this fit. With `bf16`, training steps may round their products; predictions never do.
    A `criterion`, from outputs and targets to a loss, replaces the objective's.
    """

    def __init__(
        self,
        model: Model,
        optimiser: Optimiser,
        store: DeviceStore,
        stream: Stream,
        config: TrainConfig,
        *,
        padded: bool,
        bf16: bool,
        synthetic: np.ndarray | None = None,
        criterion: Callable[..., Tensor] | None = None,
    ) -> None:
        self.model, self.store, self.stream, self.padded = model, store, stream, padded
        self.optimiser, self._criterion = optimiser, criterion or model.objective.loss
        self._weights: Tensor | None = None
        if config.class_weights:
            # In a tensor, so that a replayed step sees those of a later fit.
            self._weights = torch.ones(model.objective.outputs, device=store.device)
            self._criterion = partial(model.objective.weighted_loss, weights=self._weights)
        self.synthetic, self._spare_graph = synthetic, store.spare_graph
        self._labels = torch.from_numpy(self._unknown_targets()).to(store.device)
        self._running = RunningMoments(model)
        self._clip, self._bf16 = config.clip, bf16 and model.network.rounds_products
        graph_bytes = model.network.graph_bytes(store.graph_rows)
        self._make_pass = partial(
            Pass,
            store,
            stream,
            graph_bytes=graph_bytes,
            padded=padded,
            always_sets_mode=not is_shipped(type(model.network)),
        )
        batch_size = min(config.batch_size, store.spare_graph)
        self._training = self._make_pass(batch_size, ())
        size = max(batch_size, MIN_PREDICTION_BATCH)
        self._moments = self._make_pass(size, (size, model.objective.outputs))
        self.set_prediction_batch(size)

    @property
    def recorded(self) -> bool:
        """Whether training steps are being replayed."""
        return any(map(callable, self._training.replays.values()))

    @property
    def nbytes(self) -> int:
        """Roughly what it holds between fits. The optimiser has five copies of the weights."""
        passes = (self._training, self._moments, self._prediction)
        return 5 * self.optimiser.state.nbytes + self._labels.nbytes + sum(p.nbytes for p in passes)

    def set_prediction_batch(self, size: int) -> None:
        self._prediction = self._make_pass(size, (size, self.model.objective.outputs))

    def take_over(self, model: Model) -> None:
        """Start afresh from another model of the same shape, in place."""
        self.model.load_state_dict(model.state_dict())
        self.optimiser.reset()

    def set_labels(self, graphs: NDArray[np.int64], labels: np.ndarray) -> None:
        """Give the training graphs' labels. No others reach the device."""
        targets = self._unknown_targets()
        if self.synthetic is None:
            targets[graphs] = labels.reshape(len(graphs), *targets.shape[1:])
        else:
            targets[graphs, labels] = 1
            targets[-1 - len(self.synthetic) : -1] = self.synthetic
        self.stream.upload(targets, self._labels)

    def set_class_weights(self, weights: np.ndarray) -> None:
        assert self._weights is not None
        self.stream.upload(weights.astype(np.float32), self._weights)

    def _unknown_targets(self) -> np.ndarray:
        if self.synthetic is None:
            return self.model.objective.unknown(self._spare_graph + 1)
        return np.zeros((self._spare_graph + 1, self.model.objective.outputs), np.float32)

    def with_synthetic(self, graphs: NDArray[np.int64]) -> NDArray[np.int64]:
        """All that an epoch visits: the training graphs, then any that were made from them."""
        made = 0 if self.synthetic is None else len(self.synthetic)
        return np.append(graphs, np.arange(self._spare_graph - made, self._spare_graph))

    def train(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """One epoch in the given order. Returns each batch's mean loss, as `Pass.run` does.

        With averaging, the model holds the average between epochs.
        """
        self.optimiser.show_average(False)
        # With few steps an epoch, moments from earlier epochs belong to quite different weights.
        self._running.restart()
        losses = yield from self._training.run(
            self._train_step, graphs, self.model.train, self.optimiser.after_step
        )
        self.optimiser.show_average(True)
        if self.optimiser.averaging and self._running.norms:
            # The moments of averaged weights are not the average of the weights' moments.
            self._running.restart(fixed_weights=True)
            sample = graphs[:MOMENT_GRAPHS]
            yield from self._moments.run(self._predict_step, sample, self._running.train_norms_only)
            self.optimiser.reclaim_buffers()
        return losses

    def predict(self, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """Returns the objective's raw predictions, [graphs, outputs], as `Pass.run` does."""
        batches = yield from self._prediction.run(self._predict_step, graphs, self.model.eval)
        return batches.reshape(-1, batches.shape[-1])[: len(graphs)]

    def _train_step(self, parts: Iterable[Part]) -> Tensor:
        losses: list[Tensor] = []
        for part in parts:
            criterion = partial(self._criterion, targets=self._targets(part.graph_ids))
            with torch.enable_grad(), bf16_products(self._bf16):
                loss = self.model.network.loss(self.model.encode(part.batch), criterion)
                loss = loss if part.share == 1 else self._share(part) * loss
            self.optimiser.backward(loss, accumulate=bool(losses))
            losses.append(loss.detach())
        self.optimiser.step(self._clip)
        return reduce(torch.add, losses)

    def _targets(self, graph_ids: Tensor) -> Tensor:
        return self._labels.index_select(0, graph_ids)

    def _share(self, part: Part) -> float | Tensor:
        """Within a part of one class, that class's weight would cancel."""
        if self._weights is None:
            return part.share
        total = partial(self.model.objective.total_weight, weights=self._weights)
        return total(self._targets(part.graph_ids)) / total(self._targets(part.batch_ids))

    @torch.no_grad()
    def _predict_step(self, parts: Iterable[Part]) -> Tensor:
        return join([self.model.objective(self.model(part.batch)) for part in parts])
