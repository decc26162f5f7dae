"""Node labels that an exported model never met in training, and so reads as no label at all."""

import warnings
from collections.abc import Sequence

import numpy as np

from bench.export.description import Inputs
from bench.methods.trainer import FittedModel
from cosgnn.data.dataset import Dataset
from cosgnn.data.readers.tensors.layout import parse_layout
from cosgnn.errors import InputError

_REASON = "none of its node labels occurs in the training data"


class UnknownLabelWarning(UserWarning):
    """Some nodes have a label that the model does not know."""


class UnknownLabels:
    """Counts them over the chunks of one source."""

    def __init__(self, models: Sequence[FittedModel], inputs: Inputs) -> None:
        columns = inputs.widths.node_labels
        self._was_one_hot = _is_one_hot(inputs.options.get("tensor_layout", ()))
        each = [model.node_labels[:columns] for model in models if model.node_labels]
        self._known = [np.concatenate(column) for column in zip(*each, strict=True)]
        self._graphs = self._affected = 0

    def refusals(self, chunk: Dataset) -> dict[int, str]:
        """The graphs without any known label. A source that has only such is refused."""
        graphs, name = chunk.graphs, chunk.name
        if not self._known or not graphs.num_graphs:
            return {}
        columns = zip(graphs.node_labels.T, self._known, strict=False)
        is_known = np.column_stack([np.isin(values, known) for values, known in columns])
        starts = graphs.node_ptr[:-1]
        has_any = np.logical_or.reduceat(is_known.any(axis=1), starts)
        if not self._graphs and not has_any.any():
            raise InputError(
                f"No node label of {name} occurs in the model's training data. Spell them as "
                "there, and check the columns that --node-labels names."
            )
        if not self._graphs:
            self._check_numbering(chunk)
        self._graphs += graphs.num_graphs
        has_all = np.logical_and.reduceat(is_known.all(axis=1), starts)
        self._affected += int(np.sum(has_any & ~has_all))
        return dict.fromkeys(np.flatnonzero(~has_any).tolist(), _REASON)

    def _check_numbering(self, chunk: Dataset) -> None:
        """One-hot labels count from 0, so they stand for other numbers only if those do too."""
        is_one_hot = _is_one_hot(chunk.options.tensor_layout if chunk.options else ())
        numbers = chunk.graphs.node_labels.T if self._was_one_hot else self._known
        if is_one_hot != self._was_one_hot and any(column.min() for column in numbers):
            one_hot, other = (chunk.name, "the training data")[:: 1 if is_one_hot else -1]
            raise InputError(
                f"The node labels of {one_hot} are one-hot, and those of {other} do not count "
                "from 0, so the two cannot be matched. Give the graphs in the training data's form."
            )

    def warn(self) -> None:
        if self._affected:
            warnings.warn(
                f"{self._affected:,} of {self._graphs:,} graphs have a node label that does not "
                "occur in the training data. The model reads those nodes without it.",
                UnknownLabelWarning,
                stacklevel=4,
            )


def _is_one_hot(layout: Sequence[str]) -> bool:
    return any((span.key, span.kind) == ("x", "one-hot") for span in parse_layout(layout))
