"""Node labels that an exported model never met in training, and so reads as no label at all."""

import warnings
from collections.abc import Sequence

import numpy as np

from cosgnn.data.graphs import Graphs
from cosgnn.errors import InputError
from cosgnn.training.building import Model

_REASON = "none of its node labels occurs in the training data"


class UnknownLabelWarning(UserWarning):
    """Some nodes have a label that the model does not know."""


class UnknownLabels:
    """Counts them over the chunks of one source."""

    def __init__(self, models: Sequence[Model], columns: int) -> None:
        encoders = [model.encoder for model in models]
        each = [encoder.vocabulary.cpu().split(encoder.sizes)[:columns] for encoder in encoders]
        self._known = [np.concatenate(column) for column in zip(*each, strict=True)]
        self._graphs = self._affected = 0

    def refusals(self, graphs: Graphs, name: str) -> dict[int, str]:
        """The graphs without any known label. A source that has only such is refused."""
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
        self._graphs += graphs.num_graphs
        has_all = np.logical_and.reduceat(is_known.all(axis=1), starts)
        self._affected += int(np.sum(has_any & ~has_all))
        return dict.fromkeys(np.flatnonzero(~has_any).tolist(), _REASON)

    def warn(self) -> None:
        if self._affected:
            warnings.warn(
                f"{self._affected:,} of {self._graphs:,} graphs have a node label that does not "
                "occur in the training data. The model reads those nodes without it.",
                UnknownLabelWarning,
                stacklevel=4,
            )
