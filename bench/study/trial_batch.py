"""Tries a user's model on a few training graphs, so that a mistake stops the sweep at once."""

import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.custom.loading import user_traceback
from bench.data.reading import Progress
from bench.data.training_data import TrainingData, with_structure
from bench.environment import gpu_count
from bench.errors import SweepError
from bench.execution.child import child_process
from bench.execution.stalls import Stalled, exit_after, watched
from bench.fits import Fit, SearchKey
from bench.methods.neural import NeuralTrainer, divide
from bench.methods.transforms import with_transforms
from bench.study.plan import Plan
from bench.tasks import Task
from cosgnn.errors import InputError, machine_fault, summary
from search_spaces.space import Config, Space

if TYPE_CHECKING:
    from cosgnn.nn.network import GraphNetwork
    from cosgnn.training.engine import Engine
    from cosgnn.training.spec import FitSpec

GRAPHS = 7
Reads = dict[str, set[str]]
"""By method, the further fields of the graphs that it has read."""


def try_own_methods(
    plan: Plan,
    data: dict[str, TrainingData],
    searches: Iterable[SearchKey],
    progress: Progress = lambda *_: None,
) -> dict[tuple[str, str], set[str]]:
    """Each own model's first configuration on each data set, and each other value on the first.

    In place, `data` gains what the models' transforms make of it, and the fields that they read.
    Those fields are also returned, by method and data set.
    """
    own = (key._replace(fold=0) for key in searches if plan.methods[key.method].needs_trial_batch)
    if not (cells := list(dict.fromkeys(own))):
        return {}
    for key in cells:
        methods = [plan.methods[key.method]]
        data[key.dataset] = with_transforms(data[key.dataset], methods, progress, key.variant)
    read = (_try_devices if plan.study.serial else _try_in_child)(plan, data, cells)
    found = {}
    for method, _, name, _ in cells:
        found[method, name] = read.get(method, set()) & data[name].dataset.graphs.fields.keys()
        data[name] = data[name].reading_fields(found[method, name])
    return found


def _try_in_child(plan: Plan, data: Mapping[str, TrainingData], cells: list[SearchKey]) -> Reads:
    # Native code that crashes or hangs must not take the driver with it. The workers name it.
    lean = replace(plan, study=plan.study.model_copy(update={"datasets": []}))
    process = child_process()
    try:
        with suppress(BrokenExecutor):
            needed = {key.dataset: data[key.dataset] for key in cells}
            return process.submit(_try_devices, lean, needed, cells).result()
    finally:
        process.shutdown(kill_workers=True)
    return {}


def _try_devices(plan: Plan, data: Mapping[str, TrainingData], cells: list[SearchKey]) -> Reads:
    if plan.study.device == "cpu" or not gpu_count():
        return _try_cells(plan, data, cells, "cpu")
    read: Reads = {}
    try:
        read = _try_cells(plan, data, cells, "cpu")
    except InputError as error:
        # On a GPU this mistake could end the process. Any other may only mean that it needs a GPU.
        if isinstance(error.__cause__, IndexError) or "out of bounds" in str(error.__cause__):
            raise
    try:
        read = _try_cells(plan, data, cells, "cuda")
    except (InputError, RuntimeError):
        if not _gpu_has_faulted():  # A device fault is left to the sweep's fallbacks.
            raise
    return read


def _gpu_has_faulted() -> bool:
    import torch

    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def _try_cells(
    plan: Plan, data: Mapping[str, TrainingData], cells: list[SearchKey], device: str
) -> Reads:
    varied, read = set(), Reads()
    for key in cells:
        method, form = plan.methods[key.method], data[key.dataset].form(key.variant)
        space = plan.space(key.method, key.variant, form)
        if method.uses_structure:
            form = with_structure(form, plan.study.cliques, lambda *_: None)
        epochs = form.budget.get("epochs", plan.study.epochs)  # An own schedule is built for them.
        trainer = NeuralTrainer(form, plan.setup(device, epochs=epochs))
        unread = set(divide(space.first)[1])
        for config in [space.first, *(() if key[:2] in varied else _other_values(space))]:
            try:
                spec = trainer.spec(Fit(search=key, number=0, config=config, seed=0))
                if not plan.study.serial:
                    exit_after(plan.study.fit_timeout)
                with watched(plan.study.fit_timeout):
                    network = _try(trainer.engine, spec, form.task)
                unread &= _unread_settings(network)
                read.setdefault(key.method, set()).update(getattr(network, "fields_read", ()))
            except Stalled:  # The workers record that, and go on with the other configurations.
                unread.clear()
                break
            except (Exception, SystemExit) as error:
                fault = machine_fault(error)
                if fault and not isinstance(fault, ImportError | FileNotFoundError):
                    raise SweepError(f"Cannot try {key.method}. {summary(error)}") from error
                if not _is_out_of_memory(error):
                    shown = (f"{k}={v}" for k, v in divide(config)[1].items())
                    raise InputError(
                        f"{key.method} failed on a trial batch of {key.dataset}, with "
                        f"{', '.join(shown) or 'its defaults'}.\n{user_traceback(error)}"
                        + _edge_hint(form, error)
                        + _field_hint(form, error)
                    ) from error
                unread.clear()
        for name in () if key[:2] in varied else sorted(unread):
            raise InputError(
                f"{space.places[name]}: {key.method} never reads {name}, so it would change "
                "nothing. Correct the name, or remove it."
            )
        varied.add(key[:2])
    return read


def _field_hint(data: TrainingData, error: BaseException) -> str:
    """Say why the graphs' own attributes that the error may be about were not passed on."""
    told = user_traceback(error)
    return "".join(
        f"\nNo model is given {name}, as it {reason}."
        for name, reason in data.dataset.withheld.items()
        if re.search(rf"['\".]{re.escape(name)}\b", told)
    )


def _edge_hint(data: TrainingData, error: BaseException) -> str:
    if "NoneType" not in str(error) or data.settings.edge_features or not any(data.widths[2:]):
        return ""
    return "\nedge_attr is None, as no method gets edge features without --edge-features."


def _other_values(space: Space) -> Iterator[Config]:
    for name, axis in space.axes.items():
        if name in divide(space.first)[1]:
            yield from (space.first | {name: v} for v in axis.extremes if v != axis.first)


def _try(engine: "Engine", spec: "FitSpec", task: Task) -> "GraphNetwork":
    """Train and predict on a batch, and on one graph alone, which an epoch may end with."""
    import torch

    from bench.custom.attributes import check_instance
    from cosgnn.training.device.randomness import Randomness

    with engine.settings(), Randomness(0, engine.device).active():
        trainer, batch = engine.trainer(spec), spec.split.train[:GRAPHS]
        check_instance(trainer.model.network)
        with trainer.stream.active():
            trainer.set_labels(batch, engine.labels[batch])
            trainer.optimiser.set_rates(1e-4, 0.0)  # Moves a last layer that starts at zero.
            for graphs in (batch, batch[:1]):
                list(trainer.train(graphs))
                list(trainer.predict(graphs))
            with torch.no_grad():
                outputs = trainer.model(trainer.store.exact_batch(batch)).cpu().numpy()
    _check_outputs(outputs)
    task.check_outputs(outputs)
    return trainer.model.network


def _unread_settings(network: "GraphNetwork") -> set[str]:
    """Those that a module was offered as attributes of `args` or the like, and did not take."""
    from cosgnn.nn.pyg.adapter import PyGAdapter

    if not isinstance(network, PyGAdapter) or not network.constructor.namespaces:
        return set()
    taken = {*network.constructor.parameters, *network.namespace.names_read}
    if "__dict__" in taken:  # It took them all, through `vars`.
        return set()
    return {name for name, own in network.constructor.settings.items() if own not in taken}


def _check_outputs(outputs: Any) -> None:
    """A last activation raises nothing, and would only cost the model its place in the ranking."""
    if not np.isfinite(outputs).all():
        raise InputError("Its outputs are not finite, after two small steps.")
    if outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1):
        raise InputError("It returns probabilities, and must return logits. Remove the softmax.")


def _is_out_of_memory(error: BaseException) -> bool:
    """That is for the workers to find out: they may have more."""
    from cosgnn.training.device.memory import is_out_of_memory

    return is_out_of_memory(error)
