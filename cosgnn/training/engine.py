"""Trains fits on one data set, on the fastest path that each model allows."""

import copy
import warnings
import weakref
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.structure.table import Structure
from cosgnn.training.building import Model, build_model, find_network
from cosgnn.training.lanes import Lane, open_lane
from cosgnn.training.loop import Work, fit
from cosgnn.training.memory import find_memory
from cosgnn.training.passes import CaptureError
from cosgnn.training.scheduler import Clock, Scheduler
from cosgnn.training.settings import fit_settings
from cosgnn.training.shelf import Shelf
from cosgnn.training.spec import FitResult, FitSpec
from cosgnn.training.store import DeviceStore
from cosgnn.training.trainer import Trainer


class Engine:
    """Keeps a data set on a device, and runs bundles of fits on it.

    Args:
        graphs: The data set.
        labels: Class indices, [graphs]. A fit reads those of its training and validation graphs.
        num_classes: Number of classes.
        structure: The statistics; needed only by models that use them.
        device: "cpu" or "cuda".
        memory_share: The part of a GPU's memory that this process may fill.
        merge_twins: Use one row for twin nodes, where the model allows.
        capture: Replay steps from CUDA graphs, where the model allows.
        tf32: Let a GPU multiply matrices in TensorFloat-32.
    """

    # Only the engine in use keeps idle trainers, as streams and memory belong to the process.
    _shelves: ClassVar[weakref.WeakSet[Shelf]] = weakref.WeakSet()

    def __init__(
        self,
        graphs: Graphs,
        labels: NDArray[np.int64],
        num_classes: int,
        structure: Structure | None = None,
        device: str = "cpu",
        memory_share: float = 1.0,
        *,
        merge_twins: bool = True,
        capture: bool = True,
        tf32: bool = True,
    ) -> None:
        self.device = torch.device(device)
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise InputError("Device cuda was asked for, but torch finds no GPU. Use device cpu.")
        self.graphs, self.labels, self.num_classes = graphs, labels, num_classes
        self.structure, self.merge_twins = structure, merge_twins
        self.capture, self.tf32 = capture, tf32
        self._memory = find_memory(self.device, memory_share)
        self._stores: dict[tuple[bool, bool], DeviceStore] = {}
        self._warm: set[str] = set()
        self._uncapturable: set[str] = set()
        self._shelf = Shelf()
        self._shelves.add(self._shelf)

    def run(self, specs: Iterable[FitSpec]) -> Iterator[FitResult]:
        """Yield each fit's result as it ends. It depends on the fit's spec and the device alone.

        A fit's own fault is a result. This raises only if the device has become unusable.
        """
        for shelf in self._shelves:
            if shelf is not self._shelf:
                shelf.trim(0)
        with closing(Scheduler(self._work, specs, self._memory, self._shelf)) as scheduler:
            while True:
                with fit_settings(self.device, tf32=self.tf32):
                    result = scheduler.next_result()
                if result is None:
                    return
                yield result

    def store(self, network_path: str) -> DeviceStore:
        """The data set as this network sees it."""
        network = find_network(network_path)
        merge = self.merge_twins and network.merges_twins
        if network.uses_structure and self.structure is None:
            raise InputError(f"{network.__name__} needs the data set's structure statistics.")
        if (key := (network.uses_structure, merge)) not in self._stores:
            structure = self.structure if network.uses_structure else None
            self._stores[key] = DeviceStore(self.graphs, structure, self.device, merge=merge)
        return self._stores[key]

    def trainer(self, spec: FitSpec) -> Trainer:
        """Return a trainer that holds the fit's untrained model."""
        store, lane = self.store(spec.network), open_lane(self.device)
        with lane.active():
            training = store.exact_batch(spec.split.train)
            model = build_model(spec.network, spec.options, training, self.num_classes, spec.seed)
            self._warm_up(spec, model, store, lane)
            if (trainer := self._shelf.take(_shape(spec, model))) is None:
                captured = self.capture and lane.can_capture and model.network.capturable
                captured = captured and spec.network not in self._uncapturable
                size = spec.config.batch_size
                return Trainer(model, store, lane, size, self.num_classes, captured=captured)
            trainer.take_over(model)
            lane.drain()
            return trainer

    def _warm_up(self, spec: FitSpec, model: Model, store: DeviceStore, lane: Lane) -> None:
        """Compile the kernels on a copy of the model, so that no fit's time includes that."""
        if _architecture(spec) not in self._warm:
            trainer = Trainer(
                copy.deepcopy(model), store, lane, 2, self.num_classes, captured=False
            )
            graphs = spec.split.train[:2]
            trainer.set_labels(graphs, self.labels[graphs])
            list(trainer.train(graphs))
            list(trainer.predict(graphs))
            self._warm.add(_architecture(spec))

    def _work(self, spec: FitSpec, clock: Clock) -> Work:
        trainer = self.trainer(spec)
        try:
            result = yield from _on_lane(fit(trainer, spec, self.labels, clock), trainer.lane)
        except CaptureError as error:
            message = f"{spec.network} runs eagerly, since its step cannot be captured: {error}"
            warnings.warn(message, stacklevel=1)
            self._uncapturable.add(spec.network)
        else:
            if trainer.captured:
                self._shelf.put(_shape(spec, trainer.model), trainer)
            return result
        del trainer
        return (yield from self._work(spec, clock))


def _on_lane(work: Work, lane: Lane) -> Work:
    """Make the lane active during each of the work's turns, and only then."""
    try:
        while True:
            with lane.active():
                next(work)
            yield
    except StopIteration as stop:
        return stop.value
    finally:
        lane.drain()  # Nothing may be freed that queued work still uses.


def _architecture(spec: FitSpec) -> str:
    return repr((spec.network, sorted(spec.options.items())))


def _shape(spec: FitSpec, model: Model) -> Hashable:
    return _architecture(spec), spec.config.batch_size, tuple(model.encoder.sizes)
