"""Local augmentation: LAGCN and LAGIN (Liu et al., 2022), carried over to whole graphs."""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from cosgnn.augment.combine import AddOn
from cosgnn.augment.cvae import LATENT_CHANNELS, NeighbourGenerator
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.noise import Noise
from cosgnn.options import Count, check_option, checked

_SplitWidth = Annotated[int, Field(ge=2)]
"""The real and the generated features need a channel each."""


class TwoViewLayer(nn.Module):
    """One layer on the real features beside another on freshly generated ones."""

    def __init__(self, real: nn.Module, generated: nn.Module, in_channels: int) -> None:
        super().__init__()
        self.real, self.generated = real, generated
        self.generator, self.noise = NeighbourGenerator(in_channels), Noise()

    def forward(self, x: Tensor, batch: GraphBatch) -> Tensor:
        with torch.no_grad():
            latent = self.noise(batch, LATENT_CHANNELS).mul_(2).sub_(1).erfinv_().mul_(2**0.5)
            generated = self.generator(latent, x)
        return torch.cat([self.real(x, batch), self.generated(generated, batch)], dim=1)


class LA(AddOn):
    """Gives half of a plain backbone's first layer to generated neighbour features.

    Args:
        draws: Passes over each training batch, each with its own generated features.
        consistency: The weight of their predictions' distance from their sharpened mean.
    """

    merges_twins = False

    layers: nn.ModuleList
    make_layer: Callable[[int, int], nn.Module]

    @checked
    def __init__(
        self,
        in_channels: int,
        *sizes: int,
        draws: Count = 2,
        consistency: Annotated[float, Field(ge=0, le=100)] = 1.0,
        **options: Any,
    ) -> None:
        super().__init__(in_channels, *sizes, **options)
        check_option("hidden_channels", self.hidden_channels, _SplitWidth)
        self.draws, self.consistency = draws, consistency
        widths = (self.hidden_channels + 1) // 2, self.hidden_channels // 2
        real, generated = (self.make_layer(in_channels, width) for width in widths)
        self.layers[0] = TwoViewLayer(real, generated, in_channels)

    def adapt(self, training: GraphBatch) -> None:
        first = self.layers[0]
        assert isinstance(first, TwoViewLayer)
        first.generator.fit(training.x, training.edges()[0])

    def loss(self, batch: GraphBatch, criterion: Callable[[Tensor], Tensor]) -> Tensor:
        draws = [self(batch) for _ in range(self.draws)]
        probabilities = torch.stack(draws).softmax(dim=2)
        sharp = probabilities.detach().mean(dim=0).square()
        distance = (probabilities - sharp / sharp.sum(dim=1, keepdim=True)).square().sum(dim=2)
        is_graph = batch.segments.ptr.diff() > 0  # Padding graphs have no rows.
        spread = (distance.mean(dim=0) * is_graph).sum() / is_graph.sum()
        return (
            torch.stack([criterion(logits) for logits in draws]).mean() + self.consistency * spread
        )
