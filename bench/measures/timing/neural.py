"""Neural methods under the stopwatch, on the same passes that a sweep trains with."""

from collections.abc import Iterator

import numpy as np

from bench.data.training_data import TrainingData
from bench.methods.neural import divide
from cosgnn.training.engine import Engine
from cosgnn.training.spec import FitSpec, Precision, TrainConfig
from search_spaces.space import Config


class NeuralSubject:
    def __init__(
        self,
        network: str,
        config: Config,
        data: TrainingData,
        device: str,
        eager: bool,
        precision: Precision,
    ) -> None:
        training, options = divide(config)
        dataset, split = data.dataset, data.splits[0]
        spec = FitSpec(
            key="", network=network, options=options, split=split,
            config=TrainConfig(metric=data.metric, **training), seed=0,
        )  # fmt: skip
        engine = Engine(
            dataset.graphs, dataset.labels, len(dataset.classes), data.structure, device,
            objective=data.objective, merge_twins=not eager, record=not eager,
            precision=precision,
        )  # fmt: skip
        self._trainer = trainer = engine.trainer(spec)
        with trainer.stream.active():
            trainer.set_labels(split.train, dataset.labels[split.train])
            trainer.optimiser.set_rates(spec.config.lr, spec.config.weight_decay)
        trainer.stream.drain()
        self._train = trainer.with_synthetic(split.train)
        self._all = np.arange(dataset.graphs.num_graphs)
        self._prediction_batch = 0
        self._usual_batch = spec.config.batch_size
        self._shuffler = np.random.default_rng(0)
        self.parameters = trainer.model.count_parameters()

    @property
    def mode(self) -> str:
        return "captured" if self._trainer.recorded else "eager"

    def train_epoch(self) -> None:
        with self._trainer.stream.active():
            self._finish(self._trainer.train(self._shuffler.permutation(self._train)))

    def predict_all(self) -> None:
        self._predict(self._all, self._usual_batch)

    def predict_one(self, graph: int) -> None:
        self._predict(self._all[graph : graph + 1], 1)

    def _predict(self, graphs: np.ndarray, batch_size: int) -> None:
        with self._trainer.stream.active():
            if batch_size != self._prediction_batch:
                self._trainer.set_prediction_batch(batch_size)
                self._prediction_batch = batch_size
            self._finish(self._trainer.predict(graphs))

    def _finish(self, steps: Iterator[None]) -> None:
        for _ in steps:
            pass
        self._trainer.stream.drain()
