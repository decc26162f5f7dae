"""What runs a bundle, in a Ray actor or in the driver itself."""

import pkgutil
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib import import_module
from typing import Any, Protocol

from bench.datasets import TrainingData
from bench.environment import describe_worker
from bench.errors import SweepError
from bench.fits import Fit, Report, report_failure, report_result
from bench.methods import Method
from bench.user_code import extend_import_path, method_fingerprint
from cosgnn.errors import InputError
from cosgnn.gpu.levels import Level
from cosgnn.training.spec import DEFAULT_PRECISION, FitResult, Precision
from search_spaces.space import Space

Group = tuple[str, TrainingData]
"""A trainer, and the form of a data set that it works on."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all fits of a sweep share."""

    methods: Mapping[str, Method]
    epochs: int
    device: str
    precision: Precision = DEFAULT_PRECISION
    gpu_level: Level = Level.STREAMS
    """The most that any fit may ask of a GPU."""
    memory_share: float = 1.0
    import_path: tuple[str, ...] = ()
    """Folders with the user's own code, for workers on the driver's machine."""
    code: Mapping[str, str] = field(default_factory=dict)
    """The hash of each method's own code, under which its fits are recorded."""


class Trainer(Protocol):
    """Trains methods of one kind on one data set. A worker keeps it from bundle to bundle."""

    def __init__(self, data: TrainingData, setup: Setup) -> None: ...

    @staticmethod
    def check(method: Method, space: Space) -> None:
        """Raise InputError if the method cannot take some setting of the space."""

    def run(self, fits: Sequence[Fit]) -> Iterator[FitResult]:
        """Yield a result under each fit's `key` as it ends. Read no test label."""


class WorkerBroken(Exception):
    """This process can train nothing more, as after a CUDA fault."""


class Worker:
    def __init__(self, setup: Setup, fetch: Callable[[str], TrainingData]) -> None:
        extend_import_path(setup.import_path)
        self._setup = setup
        # Trainers hold device memory, and a worker seldom returns to an earlier data set.
        self._datasets = lru_cache(2)(lambda name: (fetch(name), dict[Group, Trainer]()))

    def describe(self) -> dict[str, Any]:
        return describe_worker(self._setup.device)

    def run(self, fits: Sequence[Fit]) -> Iterator[Report]:
        """Report each fit, all of one data set, as it ends. A fit's own error is its report."""
        self._import_code({fit.search.method for fit in fits})
        data, trainers = self._datasets(fits[0].search.dataset)
        groups: dict[Group, dict[str, Fit]] = {}
        for fit in fits:
            trainer = self._setup.methods[fit.search.method].trainer
            groups.setdefault((trainer, data.form(fit.search.variant)), {})[fit.key] = fit
        for group, pending in groups.items():
            while pending:
                yield from self._until_error(group, pending, trainers)

    def _until_error(
        self, group: Group, pending: dict[str, Fit], trainers: dict[Group, Any]
    ) -> Iterator[Report]:
        path, data = group
        try:
            if group not in trainers:
                setup = replace(self._setup, epochs=data.budget.get("epochs", self._setup.epochs))
                trainers[group] = pkgutil.resolve_name(path)(data, setup)
            for result in trainers[group].run(list(pending.values())):
                fit = pending[result.key]
                validation = next(iter(data.splits[fit.search.fold].validation))
                report = report_result(fit, result, validation)
                del pending[result.key]
                yield report
            if pending:
                raise RuntimeError(f"{path} returned no result")
        except (InputError, WorkerBroken):
            raise
        except Exception as error:
            trainers.pop(group, None)
            if pending:
                blamed = pending.pop(next(iter(pending)))
                reason = f"{type(error).__name__}: {error}"
                starved = isinstance(error, MemoryError) or "out of memory" in str(error)
                yield report_failure(blamed, reason, "out_of_memory" if starved else "failed")

    def _import_code(self, methods: set[str]) -> None:
        """A package that one node lacks must stop the sweep, and not count against a method."""
        for name in methods:
            method = self._setup.methods[name]
            new = [module for module in method.modules if module not in sys.modules]
            try:
                for module in method.modules:
                    import_module(module)
            except ImportError as error:
                raise SweepError(
                    f"{platform.node()} cannot import the code of {name}: {error}. "
                    "Install the same packages on every node."
                ) from error
            # A cluster's nodes get a copy of the code, which no edit reaches.
            code = self._setup.import_path and self._setup.code.get(name)
            if new and code and code != method_fingerprint(method):
                for module in new:  # So that the next bundle is refused too.
                    sys.modules.pop(module, None)
                raise SweepError(
                    f"The code of {name} on {platform.node()} is not what the sweep began with. "
                    "Finished fits are kept. After an edit, run the same command again."
                )
