"""From a data set's raw node attributes and labels to a model's input."""

import torch
from torch import Tensor, nn

from cosgnn.nn.scaling import Scaler
from cosgnn.ops.backend import launch

MAX_VOCABULARY = 1024


class FeatureEncoder(nn.Module):
    """Standardises attributes and one-hot codes labels; a label it has not seen gives zeros.

    Args:
        attributes: Those of the training nodes, [rows, attribute columns].
        labels: Those of the training nodes, [rows, label columns]. Each column's vocabulary is
            its `MAX_VOCABULARY` commonest values.
        row_weight: How many nodes each row stands for, [rows].
        standardise: False leaves the attributes as they are.
    """

    vocabulary: Tensor
    bounds: Tensor
    """Where each label column's values start in `vocabulary`, and where the last end."""

    def __init__(
        self, attributes: Tensor, labels: Tensor, row_weight: Tensor, standardise: bool = True
    ) -> None:
        super().__init__()
        self.scaler = Scaler(attributes.shape[1]).to(attributes.device)
        if standardise:
            self.scaler.fit(attributes, row_weight)
        columns = [_commonest(column, row_weight) for column in labels.T]
        self.sizes = [len(values) for values in columns]
        self.register_buffer("vocabulary", torch.cat([labels.new_zeros(0), *columns]))
        bounds = torch.tensor([0, *self.sizes], device=labels.device).cumsum(0)
        self.register_buffer("bounds", bounds, persistent=False)
        self.out_channels = attributes.shape[1] + sum(self.sizes)

    @property
    def shape(self) -> tuple[int, list[int]]:
        """The number of attribute columns, and the size of each label column's vocabulary."""
        return len(self.scaler.mean), self.sizes

    @classmethod
    def blank(cls, attributes: int, sizes: list[int]) -> "FeatureEncoder":
        """An encoder of that `shape`, to load a state dict into."""
        rows = max(sizes, default=0)
        labels = torch.arange(rows)[:, None].minimum(torch.tensor(sizes, dtype=torch.int64) - 1)
        return cls(torch.zeros(rows, attributes), labels, torch.ones(rows))

    def forward(self, attributes: Tensor, labels: Tensor) -> Tensor:
        x = attributes.new_empty((attributes.shape[0], self.out_channels))
        scaling = self.scaler.mean, self.scaler.scale
        launch("encode", attributes, *scaling, labels, self.vocabulary, self.bounds, x)
        return x


def _commonest(column: Tensor, row_weight: Tensor) -> Tensor:
    values, index = column.unique(return_inverse=True)
    counts = torch.bincount(index, row_weight.double())
    return values[counts.argsort(descending=True, stable=True)[:MAX_VOCABULARY]].sort().values
