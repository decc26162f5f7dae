"""Runs own models' transforms once, in the driver, and keeps their results on disk."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bench.custom.loading import user_traceback
from bench.custom.snapshots import content_digest
from bench.data.reading import Progress
from bench.data.training_data import TrainingData
from bench.methods.method import Method
from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.fields import Field
from cosgnn.data.graphs import Graphs
from cosgnn.data.prepared import Transformed
from cosgnn.errors import InputError
from cosgnn.metering import metering

# Raise the number whenever a transform would be given other graphs or seeds.
_CACHE_KIND = "transforms-1"
_PARTS = ("values", "ptr", "steps")


def with_transforms(
    data: TrainingData,
    methods: Iterable[Method],
    progress: Progress = lambda *_: None,
    variant: str = "",
) -> TrainingData:
    """Add what these methods' transforms make of a variant's graphs. It then travels with them."""
    before = form = data.form(variant)
    spent = {}
    for method in (method for method in methods if method.needs_trial_batch):
        from cosgnn.nn.pyg.adapter import PyGAdapter, as_network

        network, dataset = as_network(resolve_name(method.network)), form.dataset
        if not (issubclass(network, PyGAdapter) and network.needs.transform):
            continue
        if (name := network.needs.transform_name) not in dataset.graphs.transformed:
            activity = f"Transforming {dataset.name} for {method.name}"
            try:
                with metering() as spent[name]:
                    made = _cached(network.needs, dataset.graphs, partial(progress, activity))
            except InputError as error:
                raise InputError(f"{method.name} cannot run on {dataset.name}. {error}") from error
            graphs = replace(dataset.graphs, transformed={**dataset.graphs.transformed, name: made})
            form = replace(form, dataset=replace(dataset, graphs=graphs))
        if name in spent:
            form = form.charged(method.name, spent[name])
    if before is data or form is before:
        return form if before is data else data
    return replace(data, forms={v: form if own is before else own for v, own in data.forms.items()})


def _cached(needs: Any, graphs: Graphs, progress: Any) -> Transformed:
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

    try:
        settings = content_digest(needs.transform)
    except Exception:  # An object whose state cannot be read has no key, and so is not cached.
        arrays = build()
    else:
        key = content_hash(
            *graphs.arrays.values(),
            *(f"{name} {field.fingerprint}" for name, field in graphs.fields.items()),
            *(settings, str(needs.raw_labels), version("torch"), version("torch-geometric")),
        )
        arrays = cached_arrays(_CACHE_KIND, key, build)
    dims, provenance = json.loads(arrays["details"].item())
    fields = {
        name: Field._make([*(arrays[f"{part}_{number}"] for part in _PARTS), dim, "graph"])
        for number, (name, dim) in enumerate(dims.items())
    }
    return Transformed(fields, provenance)
