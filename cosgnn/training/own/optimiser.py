"""Trains with what a model's `configure_optimizers` returns."""

import math
import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_
from torch.utils._pytree import tree_map_only

from cosgnn.errors import InputError
from cosgnn.training.device.randomness import Randomness
from cosgnn.training.metrics import Metric
from cosgnn.training.model.building import Model
from cosgnn.training.model.hooks import optimiser_arguments, own_module
from cosgnn.training.model.optimiser import Optimiser
from cosgnn.training.own.schedule import read_returned
from cosgnn.training.spec import FitSpec


class OwnOptimiser(Optimiser):
    """The update is Python's, so it follows each step. The rest of a step may still be recorded.

    Args:
        graphs: How many an epoch visits.
        metric: That of the scores which `end_epoch` gets.
        padded: Whether steps may be recorded, and so need gradients at fixed addresses.
    """

    def __init__(
        self, model: Model, spec: FitSpec, graphs: int, metric: Metric, *, padded: bool
    ) -> None:
        super().__init__(model, spec.config.averaging)
        self._model, self._spec, self._metric, self._padded = model, spec, metric, padded
        self._steps_per_epoch = math.ceil(graphs / spec.config.batch_size)
        self._configure()

    def _configure(self) -> None:
        spec, network = self._spec, self._model.network
        lengths = spec.config.epochs, self._steps_per_epoch
        arguments = optimiser_arguments(network, spec.options, *lengths)
        with Randomness(spec.seed, self.state.device).active():
            returned = own_module(network).configure_optimizers(**arguments)
        self._optimisers, self._schedules = read_returned(returned)
        groups = [group for each in self._optimisers for group in each.param_groups]
        given = [id(parameter) for group in groups for parameter in group["params"]]
        if {*given} - {*map(id, self._model.parameters())}:
            raise InputError(
                "configure_optimizers gave an optimiser a tensor that is no parameter of the "
                "model, so it could not be saved. Make it an nn.Parameter in __init__."
            )
        for schedule in self._schedules:
            schedule.check(*lengths)
            schedule.follow(self._metric.higher_is_better)
        self._settings = repr([{**group, "params": None} for group in groups])
        self._steps, self._epochs = 0, list[tuple[float, float, float]]()

    def backward(self, loss: Tensor, *, accumulate: bool = False) -> None:
        if self._padded:
            return super().backward(loss, accumulate=accumulate)
        # An optimiser skips a parameter without a gradient, and would decay one with zeros.
        if not accumulate:
            self._model.zero_grad()
        loss.backward()

    def step(self, clip: float = 0.0) -> None:
        self.reclaim_buffers()

    @torch.no_grad()
    def after_step(self) -> None:
        if self._padded:
            for parameter, grad in zip(self._parameters, self._grad_views, strict=True):
                parameter.grad = grad
        if self._spec.config.clip:
            clip_grad_norm_(self._parameters, self._spec.config.clip)
        for optimiser in self._optimisers:
            optimiser.step()
        # Some optimisers assign to `data`, which would take a weight out of the snapshot.
        for parameter, view in zip(self._parameters, self._views, strict=False):
            if parameter.data_ptr() != view.data_ptr():
                parameter.data = view.copy_(parameter)
        self._count_step()
        if self.averaging:
            self._other.lerp_(self.state, min(1, 1 / (self.averaging * self._steps)))

    def _count_step(self) -> None:
        self._steps += 1
        # A timing trains on after the last epoch, where a schedule may be undefined.
        if self._steps < self._spec.config.epochs * self._steps_per_epoch:
            for schedule in self._schedules:
                schedule.advance("step", self._steps)

    def end_epoch(self, train_loss: float, loss: float, score: float) -> None:
        self._epochs.append((train_loss, loss, score))
        if (epoch := len(self._epochs)) < self._spec.config.epochs:
            for schedule in self._schedules:
                schedule.advance("epoch", epoch, train_loss=train_loss, loss=loss, score=score)

    def checkpoint(self) -> Any:
        states = tree_map_only(Tensor, Tensor.cpu, [each.state_dict() for each in self._optimisers])
        return self._settings, self._epochs, states

    def restore(self, checkpoint: Any) -> None:
        """Schedulers are stepped again, as their state may hold functions and earlier settings."""
        settings, epochs, states = checkpoint
        self._configure()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"Detected call of `lr_scheduler.step\(\)`")
            for figures in epochs:
                for _ in range(self._steps_per_epoch):
                    self._count_step()
                self.end_epoch(*figures)
        for optimiser, state in zip(self._optimisers, states, strict=True):
            if settings != self._settings:  # Population-based training changes them.
                state["param_groups"] = optimiser.state_dict()["param_groups"]
            optimiser.load_state_dict(state)
