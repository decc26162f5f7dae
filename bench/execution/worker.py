"""What runs a bundle, in a Ray actor or in the driver itself."""

import platform
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from bench.custom.loading import extend_import_path
from bench.data.training_data import STATISTICS, TrainingData
from bench.environment import describe_worker
from bench.errors import SweepError
from bench.execution.stalls import watched
from bench.fits import FinishedFit, Fit, report_failure, report_result
from bench.methods.trainer import Setup, Trainer, WorkerBroken
from cosgnn.errors import InputError, machine_fault, summary
from cosgnn.progress import note_progress

Group = tuple[type[Trainer], TrainingData]
"""A trainer, and the form of a data set that it works on."""
RETRY_SECONDS = (0.2, 2.0)
"""The pauses after faults of the machine in a row. One more stops the sweep."""


class Worker:
    def __init__(self, setup: Setup, fetch: Callable[[str], TrainingData]) -> None:
        extend_import_path(setup.import_path)
        self._setup = setup
        self._machine_faults = 0
        # Trainers hold device memory, and a worker seldom returns to an earlier data set.
        self._datasets = lru_cache(2)(lambda name: (fetch(name), dict[Group, Trainer]()))

    def describe(self) -> dict[str, Any]:
        return describe_worker(self._setup.device) | {"device": self._setup.device}

    def run(self, fits: Sequence[Fit]) -> Iterator[FinishedFit]:
        """Report each fit, all of one data set, as it ends. A fit's own error is its report."""
        self._import_code({fit.search.method for fit in fits})
        try:
            data, trainers = self._datasets(fits[0].search.dataset)
        except Exception as error:
            raise SweepError(f"{platform.node()} cannot get the data. {summary(error)}") from error
        groups: dict[Group, dict[str, Fit]] = {}
        for fit in fits:
            trainer = self._setup.methods[fit.search.method].trainer_type
            groups.setdefault((trainer, data.form(fit.search.variant)), {})[fit.key] = fit
        for group, pending in groups.items():
            while pending:
                yield from self._until_error(group, pending, trainers)

    def run_watched(self, fits: Sequence[Fit]) -> Iterator[FinishedFit]:
        """As `run`, in the main thread, but raises `Stalled` if a fit hangs."""
        reports = self.run(fits)
        while True:
            with watched(self._setup.fit_timeout):
                report = next(reports, None)
            if report is None:
                return
            yield report

    def _until_error(
        self, group: Group, pending: dict[str, Fit], trainers: dict[Group, Any]
    ) -> Iterator[FinishedFit]:
        kind, data = group
        try:
            note_progress()
            if group not in trainers:
                setup = replace(self._setup, epochs=data.budget.get("epochs", self._setup.epochs))
                trainers[group] = kind(data, setup)
            for result in trainers[group].run(list(pending.values())):
                fit = pending[result.key]
                validation = next(iter(data.splits[fit.search.fold].validation))
                method = self._setup.methods[fit.search.method]
                used = {method.name, *[STATISTICS] * method.uses_structure}
                earlier = {name: s for name, s in data.preprocessing.items() if name in used}
                result = replace(result, preprocessing=earlier | dict(result.preprocessing))
                report = report_result(fit, result, validation)
                del pending[result.key]
                self._machine_faults = 0
                yield report
                note_progress()
            if pending:
                raise RuntimeError(f"{kind.__name__} returned no result")
        except (InputError, WorkerBroken):
            raise
        except (Exception, SystemExit) as error:
            trainers.pop(group, None)
            if pending and machine_fault(error):
                self._pause_or_stop(next(iter(pending.values())), error)
            elif pending:
                blamed = pending.pop(next(iter(pending)))
                reason = f"{type(error).__name__}: {error}"
                starved = isinstance(error, MemoryError) or "out of memory" in str(error)
                yield report_failure(blamed, reason, "out_of_memory" if starved else "failed")

    def _pause_or_stop(self, fit: Fit, error: BaseException) -> None:
        """Such a fault must not be recorded against a fit, or another configuration would win."""
        if self._machine_faults == len(RETRY_SECONDS):
            raise SweepError(
                f"{platform.node()} met a fault of its disk, network or packages while training "
                f"{fit.search.label} on {fit.search.dataset}. {summary(error)}. Finished fits are "
                "kept, and none is blamed. Mend that, and run the same command again."
            ) from error
        time.sleep(RETRY_SECONDS[self._machine_faults])
        self._machine_faults += 1

    def _import_code(self, methods: set[str]) -> None:
        """A package that one node lacks must stop the sweep, and not count against a method."""
        for name in methods:
            method = self._setup.methods[name]
            new = [module for module in method.modules if module not in sys.modules]
            try:
                for module in method.modules:
                    import_module(module)
            except (ImportError, OSError) as error:
                raise SweepError(
                    f"{platform.node()} cannot import the code of {name}: {error}. "
                    "Install the same packages on every node."
                ) from error
            # A cluster's nodes get a copy of the code, which no edit reaches.
            code = self._setup.import_path and self._setup.code.get(name)
            if new and code and code != method.fingerprint:
                for module in new:  # So that the next bundle is refused too.
                    sys.modules.pop(module, None)
                raise SweepError(
                    f"The code of {name} on {platform.node()} is not what the sweep began with. "
                    "Finished fits are kept. After an edit, run the same command again."
                )
