"""Any method on any task, for a Ray Tune `Tuner` of your own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import tune

from bench.custom.loading import travelling_code
from bench.data.training_data import load_datasets, with_structure
from bench.environment import choose_device, gpu_count
from bench.execution.private.start import private_ray
from bench.fits import SearchKey
from bench.methods import find_method
from bench.study.plan import Plan, make_plan
from bench.study.trial_batch import try_own_methods
from bench.tasks import TASKS
from bench.tuning.trials import FitTrainable, Job
from cosgnn.cpus import usable_cores
from cosgnn.errors import InputError
from search_spaces.space import Axis, Choice, Space
from search_spaces.study import load_study

_SEARCH_KEYS = (
    *("trials", "repeats", "sampler", "pruning", "variants", "vary", "reference", "embeddings"),
    *("measure", "address", "serial", "workers", "time_limit", "fit_timeout", "datasets"),
    *("max_parameters", "track", "portfolio"),
)
"""The study keys that a Tuner decides for itself, or that mean nothing to one fit."""


def trainable(
    method: str | type, dataset: Any, *, fold: int = 0, **keys: Any
) -> type[tune.Trainable]:
    """Return a Tune trainable that trains one method on one fold, an epoch in each step.

    Each step reports `validation_score`, `validation_loss` and `train_loss`, and also `epoch` and
    `best_validation_score`. The trials are not given the test labels. A configuration and a seed
    give the same curve as in a sweep, and a trial that is paused or restored goes on exactly.

    A setting that a trial's configuration leaves out has its first value in the method's space.
    The key `repeat` picks a further seed, as `--repeats` does in a sweep.

    Args:
        method: A name from `cosgnn list methods`, a class of your own, or "file.py:Class".
        dataset: A name, a path or graphs in memory, as in a sweep.
        fold: The fold whose training and validation graphs are used, from 0.
        keys: Study keys, such as `task`, `metric`, `epochs`, `seed` or `device`. For `auto`,
            `methods` names its members.

    Example:
        >>> from ray import tune
        >>> tuner = tune.Tuner(
        ...     bench.trainable("gin", "demo-cycles", epochs=20),
        ...     param_space=bench.param_space("gin"),
        ...     tune_config=tune.TuneConfig(metric="validation_score", mode="max", num_samples=8),
        ... )  # doctest: +SKIP
    """
    for key in keys.keys() & _SEARCH_KEYS:
        raise InputError(f"{key} is a key of a whole sweep, and means nothing to a trainable.")
    name, plan = _plan(
        method, keys | {"datasets": dataset if isinstance(dataset, dict) else [dataset]}
    )
    study, found = plan.study, {**plan.methods, **plan.ensembles}[name]
    loaded = load_datasets(study, lambda *_: None)
    if len(loaded) > 1:
        raise InputError("A trainable takes one data set. Make one for each.")
    ((label, data),) = loaded.items()
    if not 0 <= fold < len(data.splits):
        raise InputError(f"{label} has folds 0 to {len(data.splits) - 1}, not {fold}.")
    if reason := found.unsupported_reason(data.dataset, data.task):
        raise InputError(f"{name} does not run on {label}: {reason}")
    try_own_methods(plan, loaded, (SearchKey(own, "", label, fold) for own in plan.methods))
    data = loaded[label]
    if found.uses_structure:
        data = with_structure(data, study.cliques, lambda *_: None)
    uses_gpu = any(each.uses_gpu for each in plan.methods.values())
    # A GPU that is asked for by name may be on another node of the cluster.
    on_gpu = uses_gpu and (study.gpus_per_bundle or study.device or choose_device(None)) != "cpu"
    code = travelling_code([module for each in plan.methods.values() for module in each.modules])
    job = Job(
        key=SearchKey(name, "", label, fold),
        data=data.without_tests(fold),
        setup=plan.setup(
            "cpu",
            epochs=data.budget.get("epochs", study.epochs),
            import_path=tuple({str(path.parent) for path in code}),
        ),
        first=plan.configure(name, lambda space: space.first, data),
        seed=study.seed,
    )
    gpus = (study.gpus_per_bundle or 1.0) if on_gpu else 0.0
    return FitTrainable.of(job, {"CPU": study.cpus_per_bundle, "GPU": gpus})


def param_space(method: str | type, **keys: Any) -> dict[str, Any]:
    """Return a method's search space in Tune's terms, as a dictionary that you may change.

    Args:
        method: A name from `cosgnn list methods`, a class of your own, or "file.py:Class".
        keys: Study keys, such as `space="wide"`. For `auto`, which has a space for each of its
            members, `methods` names those.

    Example:
        >>> space = bench.param_space("gin")
        >>> space["hidden_channels"].categories
        [64, 32, 128]
    """
    kinds = find_method(method).target_kinds
    task = next((task.name for task in TASKS if task.targets in kinds), None)
    name, plan = _plan(method, {"task": task, "datasets": ["any"]} | keys)
    varies = any(space.size > 1 for space in plan.rows.values())
    # OptunaSearch refuses a space in which nothing is sampled.
    return plan.configure(name, _domains) | ({} if varies else {"repeat": tune.choice([0])})


@contextmanager
def local_ray(cpus: int | None = None, gpus: int | None = None) -> Iterator[None]:
    """Start the Ray that a sweep starts: it listens on loopback only, and leaves nothing behind.

    Args:
        cpus: By default all that this process may use.
        gpus: By default all that torch finds.

    Example:
        >>> with bench.local_ray():
        ...     results = tuner.fit()  # doctest: +SKIP
    """
    if ray.is_initialized():
        raise InputError("This process is already connected to Ray. Use that, or shut it down.")
    preload = ["bench.tuning.trials", *find_method("gin").trainer_type.preload]
    with private_ray(cpus or usable_cores(), gpu_count() if gpus is None else gpus, preload):
        yield


def _plan(method: str | type, keys: dict[str, Any]) -> tuple[str, Plan]:
    found = find_method(method)
    if "methods" in keys and not found.rule:
        raise InputError(f"methods names the members of an ensemble, and {found.name} is none.")
    study = load_study({"methods": [method]}, **keys)
    return found.name, make_plan(study.model_copy(update={"methods": [*study.methods, method]}))


def _domains(space: Space) -> dict[str, Any]:
    return {name: _domain(axis) for name, axis in space.axes.items()}


def _domain(axis: Axis) -> Any:
    if isinstance(axis, Choice):
        return tune.choice(list(axis.values)) if axis.size > 1 else axis.first
    if axis.whole:  # Tune leaves the upper end of a range of whole numbers out.
        return (tune.lograndint if axis.log else tune.randint)(int(axis.low), int(axis.high) + 1)
    return (tune.loguniform if axis.log else tune.uniform)(axis.low, axis.high)
