"""A conditional variational autoencoder that imagines a neighbour's features, given a node's."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cosgnn.nn.blocks import Dense, Linear
from cosgnn.training.model.adam import FlatAdam

LATENT_CHANNELS, HIDDEN_CHANNELS = 10, 256
BATCH_SIZE, EPOCHS, LEARNING_RATE = 256, 10, 0.005
MIN_STEPS, MAX_STEPS = 50, 400


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """From the standard normal distribution, summed over all entries."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2


class _Perceptron(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.hidden = Dense(in_channels, HIDDEN_CHANNELS, 0.0)
        self.output = Linear(HIDDEN_CHANNELS, out_channels)
        self.bias = nn.Parameter(torch.zeros(out_channels))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.output(self.hidden(torch.cat([first, second], dim=1))).add_(self.bias)


class NeighbourGenerator(nn.Module):
    """Columns that hold only 0 and 1 are modelled as Bernoulli, the others as Gaussian."""

    binary: Tensor
    ones: Tensor
    """The mean number of ones in a node's binary columns, which generated rows are scaled to."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.encoder = _Perceptron(2 * channels, 2 * LATENT_CHANNELS)
        self.decoder = _Perceptron(LATENT_CHANNELS + channels, channels)
        self.register_buffer("binary", torch.zeros(channels))
        self.register_buffer("ones", torch.ones(()))

    def forward(self, latent: Tensor, x: Tensor) -> Tensor:
        decoded = self.decoder(latent, x)
        chances = decoded.sigmoid() * self.binary
        chances *= self.ones / chances.sum(dim=1, keepdim=True).clamp_(min=1e-12)
        return chances.addcmul_(decoded, 1 - self.binary)

    def loss(self, centre: Tensor, neighbour: Tensor) -> Tensor:
        """The negative evidence lower bound, per pair."""
        mean, log_variance = self.encoder(neighbour, centre).chunk(2, dim=1)
        decoded = self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp(), centre)
        bernoulli = binary_cross_entropy_with_logits(decoded, neighbour, reduction="none")
        error = (decoded - neighbour).square().lerp(bernoulli, self.binary)
        return (error.sum() + kl_divergence(mean, log_variance)) / len(centre)

    def fit(self, x: Tensor, edge_index: Tensor) -> None:
        """Train on edges drawn at random, then freeze."""
        self.binary.copy_(((x == 0) | (x == 1)).all(dim=0))
        self.ones.copy_(x.mean(dim=0) @ self.binary)
        if edges := edge_index.shape[1]:
            optimiser = FlatAdam(self)
            optimiser.set_rates(LEARNING_RATE, 0.0)
            for _ in range(min(max(math.ceil(EPOCHS * edges / BATCH_SIZE), MIN_STEPS), MAX_STEPS)):
                drawn = torch.randint(edges, (BATCH_SIZE,), device=x.device)
                with torch.enable_grad():
                    optimiser.backward(self.loss(*x[edge_index[:, drawn]]))
                optimiser.step(clip=10.0)
        self.requires_grad_(False)
