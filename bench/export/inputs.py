"""Brings new graphs to the form that a model was trained on."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.export.description import FieldForm, Inputs
from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.data.fields import Field
from cosgnn.data.graphs import Graphs
from cosgnn.data.molecule_codes import find_coding
from cosgnn.errors import InputError

COLUMN_OPTIONS = (
    "smiles_column",
    "id_column",
    "node_labels",
    "node_attributes",
    "edge_labels",
    "edge_attributes",
    "tensor_layout",
)
"""The fields of `DataOptions` that still matter without labels."""


def conform(dataset: Dataset, inputs: Inputs) -> Graphs:
    """Drop the kinds of feature that the model never had, and insist on the others."""
    coding = find_coding(dataset.graphs)
    if coding and inputs.atom_coding not in (None, coding.name):
        raise InputError(
            f"The model was trained on atoms with the codes of {inputs.atom_coding}, and "
            f"{dataset.name} has those of {coding.name}. Give it in the training data's form."
        )
    features: dict[str, Any] = {}
    for kind, width in inputs.widths:
        given = getattr(dataset.graphs, kind)
        if not width or not len(given):
            features[kind] = np.zeros((len(given), width), given.dtype)
        elif given.shape[1] != width:
            raise InputError(
                f"The model was trained on {width} column{'s' * (width > 1)} of "
                f"{kind.replace('_', ' ')}, and {dataset.name} has {given.shape[1]}. Give it the "
                "features of the training data, in the same form; `cosgnn inspect` shows them."
            )
    fields = {name: _field(dataset, name, form) for name, form in inputs.fields.items()}
    dataset = replace(dataset, graphs=replace(dataset.graphs, fields=fields, **features))
    return (edges_into_nodes(dataset) if inputs.edges_into_nodes else dataset).graphs


def _field(dataset: Dataset, name: str, form: FieldForm) -> Field:
    field = dataset.graphs.fields.get(name)
    if field is None:
        found = f"in {dataset.name} it {dataset.withheld.get(name, 'is missing')}"
    elif not len(field.values):
        return field._replace(values=np.empty((0, *form.shape), form.dtype))
    elif (shape := [*field.values.shape[1:]]) != form.shape:
        found = f"its rows have the shape {shape} in {dataset.name}, and had {form.shape}"
    elif not np.can_cast(field.values.dtype, form.dtype, "same_kind"):
        found = f"it is {field.values.dtype} in {dataset.name}, and was {form.dtype}"
    else:
        return field._replace(values=field.values.astype(form.dtype, copy=False))
    raise InputError(
        f"The model reads the {form.owner} field {name}, but {found}. Give PyG graphs that have "
        "it as the training graphs did."
    )
