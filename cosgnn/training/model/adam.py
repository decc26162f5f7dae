"""Adam and AdamW over one flat tensor, so that an update is one kernel."""

import torch
from torch import Tensor, nn

from cosgnn.ops.backend import launch
from cosgnn.training.model.optimiser import Optimiser

BETAS, EPSILON = (0.9, 0.999), 1e-8


class FlatAdam(Optimiser):
    """Equals `torch.optim.Adam`, or with a decoupled weight decay `torch.optim.AdamW`."""

    def __init__(self, model: nn.Module, averaging: float = 0.0) -> None:
        super().__init__(model, averaging)
        self._mean, self._square = torch.zeros_like(self._grad), torch.zeros_like(self._grad)
        # In tensors, so that a replayed step sees new values.
        self._rates, self._rates_held = self.state.new_zeros(3), (0.0, 0.0, 0.0)
        self._steps = self.state.new_zeros(1, dtype=torch.int64)

    @property
    def tensors(self) -> list[Tensor]:
        return [self.state, self._mean, self._square, self._other, self._steps]

    def set_rates(self, lr: float, weight_decay: float, *, decoupled: bool = False) -> None:
        rates = (lr, 0.0, lr * weight_decay) if decoupled else (lr, weight_decay, 0.0)
        for index, rate in enumerate(rates):
            if rate != self._rates_held[index]:
                self._rates[index].fill_(rate)
        self._rates_held = rates

    def step(self, clip: float = 0.0) -> None:
        self.reclaim_buffers()
        if clip:
            self._grad *= (clip / (self._grad.norm() + 1e-6)).clamp_(max=1)
        launch(
            "adam", self._grad, self._rates, self._steps.add_(1), *BETAS, EPSILON, self.averaging,
            self._mean, self._square, self.state, self._other,
        )  # fmt: skip
