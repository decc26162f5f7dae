"""The Tune trainable in which a trial is one fit, and a step one epoch."""

import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self
from uuid import uuid4

import numpy as np
import ray
from ray import tune

from bench.custom.loading import extend_import_path
from bench.data.training_data import TrainingData
from bench.fits import Fit, SearchKey
from bench.methods.trainer import Fitting, Setup
from bench.search.protocol import training_seed
from search_spaces.space import parse_space


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """All that the trials of one trainable share."""

    key: SearchKey
    data: TrainingData
    setup: Setup
    first: Mapping[str, Any]
    """The configuration that a trial's own settings are laid over."""
    seed: int


_jobs: dict[str, Job] = {}
"""Those that this process made, for as long as their trainables live."""


class _JobReference:
    """Carries a job through Ray's object store, since Tune pickles a trainable again and again.

    `tune.with_parameters` does that too, but only for the first Ray that a process starts.
    """

    def __init__(self, token: str) -> None:
        self._token = token
        self._stored: tuple[str, Any] | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._token in _jobs and ray.is_initialized():
            session = ray.get_runtime_context().get_session_name()
            if not self._stored or self._stored[0] != session:
                self._stored = (session, ray.put(_jobs[self._token]))
        return vars(self) if ray.is_initialized() else {"_token": self._token, "_stored": None}

    def fetch(self) -> Job:
        if self._token in _jobs or not self._stored:
            return _jobs[self._token]
        return ray.get(self._stored[1])


class FitTrainable(tune.Trainable):
    """`bench.trainable` makes a subclass of this for each method, data set and fold."""

    reference: ClassVar[_JobReference]
    resources: ClassVar[dict[str, float]]

    @classmethod
    def of(cls, job: Job, resources: dict[str, float]) -> type[Self]:
        _jobs[token := uuid4().hex] = job
        # Tune names folders after the class, so its name holds none of the user's text.
        name = "".join(filter(str.isalnum, job.key.method)) or "fit"
        fields = {"reference": _JobReference(token), "resources": resources}
        trainable = type(name, (cls,), fields | {"__module__": "__main__"})
        weakref.finalize(trainable, _jobs.pop, token)
        return trainable

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([cls.resources])

    def setup(self, config: dict[str, Any]) -> None:
        self._job = job = self.reference.fetch()
        extend_import_path(job.setup.import_path)
        # `tune.with_resources` may have changed the request, so the device is the one granted.
        granted = (
            self.trial_resources.required_resources if self.trial_resources else self.resources
        )
        gpus = granted.get("GPU", 0)
        setup = replace(job.setup, device="cuda" if gpus else "cpu", memory_share=min(gpus or 1, 1))
        self._trainer = setup.methods[job.key.method].trainer_type(job.data, setup)
        self._fitting: Fitting | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """A reused actor keeps its data on the device, and its recorded steps."""
        self.cleanup()
        job, settings = self._job, _plain(new_config)
        repeat, method = settings.pop("repeat", 0), job.setup.methods[job.key.method]
        config = _laid_over(job.first, settings)
        for name in method.members:
            own = job.setup.methods[name]
            own.trainer_type.check(own, parse_space(config[name]))
        rest = {key: value for key, value in config.items() if key not in method.members}
        method.trainer_type.check(method, parse_space(rest))
        seed = training_seed(job.seed, job.key.fold, repeat)
        fit = Fit(search=job.key, number=0, repeat=repeat, config=config, seed=seed)
        self._fitting, self._best = self._trainer.start(fit), math.nan
        return True

    def step(self) -> dict[str, Any]:
        assert self._fitting
        if not self._fitting.is_over:  # A trial may be restored from its last epoch.
            self._fitting.step()
        epoch, signed = self._fitting.latest, self._job.data.scorer.metric.signed
        self._best = max(self._best, epoch.validation_score, key=signed)
        return epoch._asdict() | {
            "best_validation_score": self._best,
            "epoch": self._fitting.epochs,
            "done": self._fitting.is_over,
        }

    def save_checkpoint(self, checkpoint_dir: str) -> dict[str, Any]:
        assert self._fitting
        return {"fitting": self._fitting.checkpoint(), "best": self._best}

    def load_checkpoint(self, checkpoint: Any) -> None:
        assert self._fitting
        self._fitting.restore(checkpoint["fitting"])
        self._best = checkpoint["best"]

    def cleanup(self) -> None:
        if self._fitting:
            self._fitting.close()
        self._fitting = None


def _plain(value: Any) -> Any:
    """Some of Tune's samplers give NumPy's numbers, which the checks of settings would refuse."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _laid_over(first: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    nested = {k: {**v, **settings.get(k, {})} for k, v in first.items() if isinstance(v, Mapping)}
    return {**first, **settings, **nested}
