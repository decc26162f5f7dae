"""Trains fits on one data set, on the fastest path that each model allows."""

import copy
import time
import weakref
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np

from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Prepared
from cosgnn.errors import InputError
from cosgnn.gpu.levels import Level
from cosgnn.gpu.verdict import limited_to
from cosgnn.metering import Shared, metering, off_the_clock
from cosgnn.structure.subsets import parse_statistics, without
from cosgnn.structure.table import Structure
from cosgnn.training.device.memory import find_memory
from cosgnn.training.device.passes import finish
from cosgnn.training.device.randomness import Randomness
from cosgnn.training.device.settings import fit_settings, usable_device
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.device.streams import Stream, stream_pool
from cosgnn.training.loop import Clock, FitLoop, Turns
from cosgnn.training.model.adam import FlatAdam
from cosgnn.training.model.building import Claims, Model, build_model, find_network, is_shipped
from cosgnn.training.model.claims import check_claims
from cosgnn.training.model.trainer import ModelTrainer
from cosgnn.training.model.trainer_cache import TrainerCache
from cosgnn.training.own.loss import OwnLoss
from cosgnn.training.own.optimiser import OwnOptimiser
from cosgnn.training.scheduler import FitScheduler
from cosgnn.training.scorers import Scorer
from cosgnn.training.spec import DEFAULT_PRECISION, FitResult, FitSpec, Precision

MAX_STORES = 3
"""Forms of the data set that are kept between fits."""


class Engine:
    """Keeps a data set on a device, and runs bundles of fits on it.

    Args:
        graphs: The data set.
        labels: A row a graph. A fit reads those of its training and validation graphs.
        scorer: Says what kind the labels are, and how predictions are judged.
        structure: The statistics; needed only by models that use them.
        device: "cpu" or "cuda".
        memory_share: The part of a GPU's memory that this process may fill.
        merge_twins: Use one row for twin nodes, where the model allows.
        record: Pad batches and replay recorded steps, where the model allows.
        precision: Of matrix products.
        level: Use a GPU no further than this, whatever its self-check has shown.
    """

    # Only the engine in use keeps idle trainers, as streams and memory belong to the process.
    _caches: ClassVar[weakref.WeakSet[TrainerCache]] = weakref.WeakSet()

    def __init__(
        self,
        graphs: Graphs,
        labels: np.ndarray,
        scorer: Scorer,
        structure: Structure | None = None,
        device: str = "cpu",
        memory_share: float = 1.0,
        *,
        merge_twins: bool = True,
        record: bool = True,
        precision: Precision = DEFAULT_PRECISION,
        level: Level = Level.STREAMS,
    ) -> None:
        with limited_to(level):
            self.device = usable_device(device)
            self._memory = find_memory(self.device, memory_share)
        self.graphs, self.labels, self.scorer = graphs, labels, scorer
        self.structure, self.precision, self._level = structure, precision, level
        self._allowed = Claims(merge_twins, record)
        self._streams = stream_pool(self.device)
        self._stores: dict[Hashable, Shared[DeviceStore]] = {}
        self._warm: set[str] = set()
        self._cache = TrainerCache(self._memory.idle_bytes)
        self._caches.add(self._cache)

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Enter the process-wide settings that fits run under. A caller of `trainer` needs them."""
        for cache in list(self._caches):
            if cache is not self._cache:
                cache.clear()
        with limited_to(self._level), fit_settings(self.device, self.precision):
            yield

    def run(self, specs: Iterable[FitSpec]) -> Iterator[FitResult]:
        """Yield each fit's result as it ends. It depends on the fit's spec and the device alone.

        A fit's own fault is a result. This raises if the machine or its device is at fault.
        """
        with closing(FitScheduler(self._work, specs, self._memory, self._cache)) as scheduler:
            while True:
                with self.settings():
                    result = scheduler.next_result()
                if result is None:
                    return
                yield result

    def start(self, spec: FitSpec) -> FitLoop:
        """Begin one fit, which the caller advances with `perform` and gives up with `retire`."""
        with self.settings():
            return self._start(spec, time.perf_counter)

    def perform[T](self, loop: FitLoop, work: Turns[T]) -> T:
        """Run a part of that fit, such as `loop.epoch()`, to its end. Its errors are raised."""
        with self.settings():
            result = finish(loop.in_turns(work))
            loop.trainer.stream.drain()
        return result

    def retire(self, loop: FitLoop) -> None:
        """Keep an ended fit's trainer for the next fit of the same shape, if that is safe."""
        trainer = loop.trainer
        # A user's model may hold what it drew or fitted outside its state dict.
        if is_shipped(type(trainer.model.network)) and trainer.padded and trainer.synthetic is None:
            self._cache.put(_shape(loop.spec, trainer.model), trainer)
        else:
            trainer.stream.close()

    def count_parameters(self, spec: FitSpec) -> int:
        """Build the fit's model only to count its trained values."""
        with self.settings(), Randomness(spec.seed, self.device).active():
            return self._build(spec).count_parameters()

    def release(self) -> None:
        """Give up the idle trainers, with their recordings."""
        self._cache.clear()

    def store(self, spec: FitSpec, merged: bool) -> DeviceStore:
        """The data set as this fit's network sees it, with twins merged or not."""
        network = find_network(spec.network)
        if network.uses_structure and self.structure is None:
            raise InputError(f"{network.__name__} needs the data set's structure statistics.")
        left_out = spec.config.without_statistics if network.uses_structure else None
        key = (left_out, merged, network.preparation(spec.options))
        if (store := self._stores.pop(key, None)) is None:
            while len(self._stores) >= MAX_STORES:
                del self._stores[next(iter(self._stores))]
                self.release()  # Idle trainers would keep that store alive.
            store = Shared(repr(key), lambda: self._upload(self._data(spec), spec, merged))
        self._stores[key] = store
        return store.use()

    def _data(self, spec: FitSpec) -> Prepared:
        if self.structure is None or not find_network(spec.network).uses_structure:
            return Prepared(self.graphs)
        left_out = parse_statistics(spec.config.without_statistics)
        return Prepared(self.graphs, without(self.structure, left_out))

    def _upload(self, data: Prepared, spec: FitSpec, merged: bool) -> DeviceStore:
        prepare = find_network(spec.network).preparation(spec.options)
        return DeviceStore(prepare(data) if prepare else data, self.device, merge=merged)

    def trainer(self, spec: FitSpec) -> ModelTrainer:
        """Return a trainer that holds the fit's untrained model."""
        building = self._streams.building
        with building.active(), Randomness(spec.seed, self.device).active():
            model = self._build(spec)
            store = self.store(spec, model.claims.merges_twins)
            with off_the_clock():
                self._warm_up(spec, model, store)
            padded = model.claims.capturable
            store, synthetic = self._synthesise(spec, store, model.claims.merges_twins)
            building.drain()
        if padded and (trainer := self._cache.take(_shape(spec, model))):
            with trainer.stream.active():
                trainer.take_over(model)
        else:
            self._make_room()
            with (stream := self._streams.open()).active():
                trainer = self._new_trainer(spec, model, store, stream, padded, synthetic)
        trainer.stream.drain()  # The model's first tensors now go back to the building stream.
        return trainer

    def _new_trainer(
        self,
        spec: FitSpec,
        model: Model,
        store: DeviceStore,
        stream: Stream,
        padded: bool = False,
        synthetic: np.ndarray | None = None,
    ) -> ModelTrainer:
        config, made = spec.config, 0 if synthetic is None else len(synthetic)
        optimiser = (
            OwnOptimiser(
                model, spec, len(spec.split.train) + made, self.scorer.metric, padded=padded
            )
            if config.own_optimizer
            else FlatAdam(model, config.averaging)
        )
        return ModelTrainer(
            model,
            optimiser,
            store,
            stream,
            config,
            padded=padded,
            bf16=self.precision == "bf16",
            synthetic=synthetic,
            criterion=OwnLoss(model) if config.own_loss else None,
        )

    def _build(self, spec: FitSpec) -> Model:
        """The model, with those of its network's claims that this fit will rely on."""
        network, train = find_network(spec.network), spec.split.train
        claims = Claims.of(network, spec.options).within(self._allowed)
        shipped = is_shipped(network)
        store = self.store(spec, shipped and claims.merges_twins)
        model = build_model(
            spec.network, spec.options, store.exact_batch(train), self._scorer(spec),
            standardise=spec.config.standardise,
        )  # fmt: skip
        if not shipped and any(claims):
            merged = self.store(spec, claims.merges_twins)
            claims = check_claims(model, claims, store, merged, train)
        model.claims = claims
        return model

    def _make_room(self) -> None:
        """Evict idle trainers until there is a stream, and memory, for a new one."""
        if self._cache and self._streams.exhausted:
            self._cache.evict_oldest()
        while self._cache and not self._memory.has_room(self._streams.in_use):
            self._cache.evict_oldest()
            self._memory.release()

    def _synthesise(
        self, spec: FitSpec, store: DeviceStore, merged: bool
    ) -> tuple[DeviceStore, np.ndarray | None]:
        """The store with the graphs that this fit makes for itself, and their soft labels."""
        if (synthesis := find_network(spec.network).synthesis(spec.options)) is None:
            return store, None
        train, (rng,) = spec.split.train, np.random.default_rng(spec.seed).spawn(1)
        made = synthesis(self._data(spec), train, self.labels[train], self.scorer.outputs, rng)
        return store.joined(self._upload(made.data, spec, merged)), made.targets

    def _warm_up(self, spec: FitSpec, model: Model, store: DeviceStore) -> None:
        """Compile the kernels on a copy of the model, so that no fit's time includes that.

        A user's own loss and schedule show their mistakes here too, so graphs with gaps go first.
        """
        if _architecture(spec) not in self._warm:
            trainer = self._new_trainer(spec, copy.deepcopy(model), store, self._streams.building)
            gaps = np.isnan(self.labels[spec.split.train]).reshape(len(spec.split.train), -1)
            has_some = gaps.any(axis=1) & ~gaps.all(axis=1)
            # Only a batch of the usual size reaches the kernel for rounded products.
            graphs = spec.split.train[np.argsort(~has_some, kind="stable")][
                : spec.config.batch_size if model.network.rounds_products else 2
            ]
            trainer.set_labels(graphs, self.labels[graphs])
            list(trainer.train(graphs))
            list(trainer.predict(graphs))
            trainer.optimiser.end_epoch(1.0, 1.0, 1.0)
            self._warm.add(_architecture(spec))

    def _scorer(self, spec: FitSpec) -> Scorer:
        return self.scorer.fitted(self.labels[spec.split.train])

    def _start(self, spec: FitSpec, clock: Clock) -> FitLoop:
        trainer = self.trainer(spec)
        # The check of a user's claims cannot see a draw in `train`, or in a branch taken later.
        may_draw = not (is_shipped(type(trainer.model.network)) and trainer.padded)
        randomness = Randomness(~spec.seed, self.device) if may_draw else None
        with ExitStack() as on_error:
            on_error.callback(trainer.stream.close)
            loop = FitLoop(trainer, spec, self.labels, self._scorer(spec), clock, randomness)
            on_error.pop_all()
        return loop

    def _work(self, spec: FitSpec, clock: Clock) -> Turns[FitResult]:
        with metering() as preprocessing:
            loop = self._start(spec, clock)
        try:
            result = yield from loop.in_turns(loop.run())
            loop.trainer.stream.drain()
        except BaseException:
            loop.trainer.stream.close()
            raise
        self.retire(loop)
        return replace(result, preprocessing=preprocessing)


def _architecture(spec: FitSpec) -> str:
    config = spec.config
    training = (config.class_weights, config.own_optimizer, config.own_loss)
    return repr((spec.network, sorted(spec.options.items()), training))


def _shape(spec: FitSpec, model: Model) -> Hashable:
    sizes = [tuple(encoder.sizes) for encoder in (model.encoder, model.edge_encoder) if encoder]
    sizes += [value.shape for value in model.state_dict().values()]
    config = spec.config
    step = (config.batch_size, config.clip, config.averaging)
    data = (config.without_statistics, repr(model.network.sizes()))
    return _architecture(spec), *step, *data, *sizes
