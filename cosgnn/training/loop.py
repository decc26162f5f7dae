"""The training loop of every network."""

import copy
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from cosgnn.training.device.randomness import Randomness
from cosgnn.training.history import History
from cosgnn.training.model.trainer import ModelTrainer
from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import FitResult, FitSpec, Status

type Turns[T] = Generator[None, None, T]
"""Work in progress. It yields whenever another fit may have a turn, and never waits for a GPU."""
Clock = Callable[[], float]


class FitLoop:
    """One fit, which a sweep runs to its end and a Tune trial steps through epoch by epoch.

    Run each of its generators through `in_turns`.

    Args:
        labels: A row for each graph. Only those of training and validation graphs are read.
        scorer: One that has been fitted to the training labels.
        randomness: The fit's own global generators, if its model may draw from them.
    """

    def __init__(
        self,
        trainer: ModelTrainer,
        spec: FitSpec,
        labels: np.ndarray,
        scorer: Scorer,
        clock: Clock,
        randomness: Randomness | None,
    ) -> None:
        self.trainer, self.spec, self._clock, self._randomness = trainer, spec, clock, randomness
        known = {name: labels[graphs] for name, graphs in spec.split.validation.items()}
        self.history = History(scorer, known, spec.config.patience)
        self.status: Status | None = None
        """It is None for as long as there are epochs to train."""
        self._training = trainer.with_synthetic(spec.split.train)
        self._batch_sizes = np.bincount(np.arange(len(self._training)) // spec.config.batch_size)
        self._shuffler, self._seconds = np.random.default_rng(spec.seed), 0.0
        self._first_numbers = self._numbers()
        with trainer.stream.active():
            trainer.set_labels(spec.split.train, labels[spec.split.train])
            if spec.config.class_weights:
                trainer.set_class_weights(scorer.class_weights(labels[spec.split.train]))

    def in_turns[T](self, work: Turns[T]) -> Turns[T]:
        """Use the fit's stream and random generators during the work's turns, and only then."""
        while True:
            with ExitStack() as stack:
                stack.enter_context(self.trainer.stream.active())
                if self._randomness:
                    stack.enter_context(self._randomness.active())
                try:
                    next(work)
                except StopIteration as stop:
                    return stop.value
            yield

    def run(self) -> Turns[FitResult]:
        """Train until the fit is done, out of patience, pruned or diverged."""
        while not self.status:
            yield from self.epoch()
        return (yield from self.result())

    def train(self) -> Turns[np.ndarray]:
        """Queue one pass over the training graphs, and return each batch's mean loss."""
        config = self.spec.config
        rate = config.rate(self.history.epoch + 1, len(self._batch_sizes))
        decoupled = config.optimizer == "adamw"
        self.trainer.optimiser.set_rates(rate, config.weight_decay, decoupled=decoupled)
        return (yield from self.trainer.train(self._shuffler.permutation(self._training)))

    def epoch(self) -> Turns[None]:
        """Train one epoch, validate it, and decide whether it is the last."""
        trainer, history, started = self.trainer, self.history, self._clock()
        state, raw = trainer.optimiser.state, {}
        losses = yield from self.train()
        for name, graphs in self.spec.split.validation.items():
            raw[name] = yield from trainer.predict(graphs)
        checksum = trainer.stream.download(state.sum())
        while trainer.stream.busy():
            yield
        if all(np.isfinite(part).all() for part in (losses, checksum, *raw.values())):
            train_loss = float(losses @ self._batch_sizes / len(self._training))
            history.curves["train_loss"].append(train_loss)
            history.add({n: history.scorer.from_raw(r) for n, r in raw.items()}, state.clone, raw)
            loss, score = (history.curves[f"{next(iter(raw))}_{n}"][-1] for n in ("loss", "score"))
            trainer.optimiser.end_epoch(train_loss, loss, score)
            self.status = self._verdict()
        else:
            self.status = "diverged"
        self._seconds += self._clock() - started

    def _verdict(self) -> Status | None:
        history = self.history
        if history.out_of_patience or history.epoch >= self.spec.config.epochs:
            return "done"
        bar, signed = self.spec.prune_below.get(history.epoch), history.scorer.metric.signed
        if bar is not None and signed(next(iter(history.best.values())).score) < signed(bar):
            return "pruned"
        return None

    def result(self) -> Turns[FitResult]:
        """Predict the test graphs from the best epochs, and leave the model at the first set's."""
        trainer, history, started = self.trainer, self.history, self._clock()
        if self.status == "diverged":
            failed = history.epoch + 1
            return FitResult(
                key=self.spec.key,
                status="diverged",
                reason=f"The loss or the weights stopped being finite in epoch {failed}.",
                curves=dict(history.curves),
                train_seconds=self._seconds,
            )
        selections = {}
        for name, best in history.best.items():
            trainer.optimiser.state.copy_(best.snapshot)
            raw = {}
            for test, graphs in self.spec.split.test.items():
                raw[test] = yield from trainer.predict(graphs)
            while trainer.stream.busy():
                yield
            tests = {test: history.scorer.from_raw(values) for test, values in raw.items()}
            selections[name] = best.selection(name, tests)
        trainer.optimiser.state.copy_(next(iter(history.best.values())).snapshot)
        return FitResult(
            key=self.spec.key,
            status=self.status or "done",
            selections=selections,
            curves=dict(history.curves),
            train_seconds=self._seconds,
            inference_seconds=(self._clock() - started) / len(selections),
            parameters=trainer.model.count_parameters(),
            recorded=trainer.recorded,
        )

    def checkpoint(self) -> dict[str, Any]:
        """All that another loop of the same model needs to go on exactly as this one would."""
        self.trainer.stream.drain()
        history = copy.copy(self.history)
        history.best = {n: b._replace(snapshot=b.snapshot.cpu()) for n, b in history.best.items()}
        numbers = self._numbers().items()
        return copy.deepcopy(
            {
                "history": history,
                "tensors": [tensor.detach().cpu() for tensor in self._tensors()],
                "optimiser": self.trainer.optimiser.checkpoint(),
                "numbers": {at: n for at, n in numbers if self._first_numbers.get(at) != n},
                "shuffler": self._shuffler,
                "randomness": self._randomness and self._randomness.states,
                "diverged": self.status == "diverged",
                "seconds": self._seconds,
            }
        )

    @torch.no_grad()
    def restore(self, checkpoint: dict[str, Any]) -> None:
        """Go on from a checkpoint, with this loop's own settings, such as its learning rate."""
        saved = copy.deepcopy(checkpoint)
        with self.trainer.stream.active():
            self.trainer.optimiser.restore(saved.get("optimiser"))
            self.trainer.optimiser.show_average(saved["history"].epoch > 0)
            for tensor, values in zip(self._tensors(), saved["tensors"], strict=True):
                tensor.copy_(values)
        for (module, name), number in saved["numbers"].items():
            setattr(self.trainer.model.get_submodule(module), name, number)
        if self._randomness:
            self._randomness.states = saved["randomness"]
        self.history, self._shuffler = saved["history"], saved["shuffler"]
        self._seconds = saved["seconds"]
        self.status = "diverged" if saved["diverged"] else self._verdict()

    def _tensors(self) -> list[torch.Tensor]:
        """The optimiser's flat state already holds the trained parameters and float buffers."""
        model = self.trainer.model
        frozen = (parameter for parameter in model.parameters() if not parameter.requires_grad)
        return [*self.trainer.optimiser.tensors, *frozen, *model.buffers()]

    def _numbers(self) -> dict[tuple[str, str], Any]:
        """A user's model may keep a schedule in plain attributes, such as a count of epochs."""
        return {
            (path, name): value
            for path, module in self.trainer.model.named_modules()
            for name, value in vars(module).items()
            if type(value) in (int, float)
        }
