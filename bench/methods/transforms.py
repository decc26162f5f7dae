"""Runs own models' transforms once, in the driver, and keeps their results on disk."""

import io
import json
import pickle
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pkgutil import resolve_name
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bench.custom.loading import user_traceback
from bench.data.reading import Progress
from bench.data.training_data import TrainingData
from bench.methods.method import Method
from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.fields import Field
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Transformed
from cosgnn.errors import InputError

# Raise the number whenever a transform would be given other graphs or seeds.
_CACHE_KIND = "transforms-1"
_PARTS = ("values", "ptr", "steps")
_SETTINGS = (int, float, str, tuple, list, dict, np.ndarray, FunctionType)


def with_transforms(
    data: TrainingData,
    methods: Iterable[Method],
    progress: Progress = lambda *_: None,
    variant: str = "",
) -> TrainingData:
    """Add what these methods' transforms make of a variant's graphs. It then travels with them."""
    before = form = data.form(variant)
    for method in (method for method in methods if method.needs_trial_batch):
        from cosgnn.nn.pyg.adapter import PyGAdapter, as_network

        network, dataset = as_network(resolve_name(method.network)), form.dataset
        if not (issubclass(network, PyGAdapter) and network.needs.transform):
            continue
        if (name := network.needs.transform_name) not in dataset.graphs.transformed:
            activity = f"Transforming {dataset.name} for {method.name}"
            try:
                made = _cached(method, network.needs, dataset.graphs, partial(progress, activity))
            except InputError as error:
                raise InputError(f"{method.name} cannot run on {dataset.name}. {error}") from error
            graphs = replace(dataset.graphs, transformed={**dataset.graphs.transformed, name: made})
            form = replace(form, dataset=replace(dataset, graphs=graphs))
    if before is data or form is before:
        return form if before is data else data
    return replace(data, forms={v: form if own is before else own for v, own in data.forms.items()})


def _cached(method: Method, needs: Any, graphs: Graphs, progress: Any) -> Transformed:
    def build() -> Arrays:
        from cosgnn.nn.pyg.transforming import apply_transform

        made = apply_transform(
            needs.transform, graphs, needs.raw_labels, progress=progress, explain=user_traceback
        )
        dims = {name: field.dim for name, field in made.fields.items()}
        return {"details": np.array(json.dumps([dims, made.provenance]))} | {
            f"{part}_{number}": getattr(field, part)
            for number, field in enumerate(made.fields.values())
            for part in _PARTS
        }

    if settings := _settings(needs.transform, method):
        key = content_hash(
            *graphs.arrays.values(),
            *(f"{name} {field.fingerprint}" for name, field in graphs.fields.items()),
            *(settings, str(needs.raw_labels), version("torch"), version("torch-geometric")),
        )
    arrays = cached_arrays(_CACHE_KIND, key, build) if settings else build()
    dims, provenance = json.loads(arrays["details"].item())
    fields = {
        name: Field._make([*(arrays[f"{part}_{number}"] for part in _PARTS), dim, "graph"])
        for number, (name, dim) in enumerate(dims.items())
    }
    return Transformed(fields, provenance)


def _settings(transform: Any, method: Method) -> str:
    """A hash of a transform's state and code. It is empty if the state cannot be told.

    PyG's own transforms do not depend on the model's code, so editing a layer keeps their results.
    """
    import torch

    from cosgnn.nn.pyg.hooks import is_own, names_in

    seen: set[Any] = set()

    class Hasher(pickle.Pickler):
        def persistent_id(self, value: Any) -> Any:
            if isinstance(value, torch.Tensor):  # Its pickle would hold its address.
                return content_hash(value.detach().cpu().numpy())
            if isinstance(value, ModuleType):
                return value.__name__
            if isinstance(value, CodeType):  # The model's hash leaves installed packages out.
                return [value.co_code, value.co_names, value.co_consts]
            if type(value) in (set, frozenset):
                return sorted(map(repr, value))
            if not (isinstance(value, FunctionType | type) and is_own(value)):
                return None
            package = value.__module__.partition(".")[0]
            if package in sys.stdlib_module_names or package in ("numpy", "scipy", "networkx"):
                return None
            if value in seen:
                return value.__qualname__
            seen.add(value)
            if isinstance(value, type):
                members = {k: v for k, v in vars(value).items() if isinstance(v, _SETTINGS)}
                return [value.__bases__, members | {"__doc__": None, "__firstlineno__": None}]
            # A setting may come from the environment or a file, which the code does not show.
            used = {name: value.__globals__.get(name) for name in names_in(value.__code__)}
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            used = {name: found for name, found in used.items() if isinstance(found, _SETTINGS)}
            return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]

    try:
        hasher = Hasher(buffer := io.BytesIO())
        hasher.fast = True  # Otherwise the bytes depend on which equal objects are identical.
        hasher.dump(transform)
    except Exception:  # An object's own way of pickling can raise anything.
        return ""
    return content_hash(
        np.frombuffer(buffer.getvalue(), np.uint8), method.fingerprint if seen else ""
    )
