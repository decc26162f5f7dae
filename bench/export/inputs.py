"""Brings new graphs to the form that a model was trained on."""

from dataclasses import replace

import numpy as np

from bench.export.description import Inputs
from cosgnn.data.dataset import Dataset
from cosgnn.data.edge_features import edges_into_nodes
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
    features = {}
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
    dataset = replace(dataset, graphs=replace(dataset.graphs, **features))
    return (edges_into_nodes(dataset) if inputs.edges_into_nodes else dataset).graphs
