"""Trains with a plain module's `loss(output, target)`."""

import inspect
import warnings

import torch
from torch import Tensor

from cosgnn.errors import InputError
from cosgnn.training.model.building import Model
from cosgnn.training.model.hooks import own_module


class OwnLoss:
    """Calls the module's `loss`, and looks for the usual mistakes in its first batch."""

    def __init__(self, model: Model) -> None:
        self._module, self._objective = own_module(model.network), model.objective
        self._is_checked = False

    def __call__(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if targets.is_floating_point() and targets.isnan().all():
            return 0 * outputs.sum()  # A mean over the known targets would be NaN.
        targets = self._objective.standardised(targets)
        if self._is_checked:
            return self._module.loss(outputs, targets).reshape(())
        self._is_checked = True
        return self._checked(outputs, targets).reshape(())

    def _checked(self, outputs: Tensor, targets: Tensor) -> Tensor:
        name = f"{type(self._module).__name__}.loss"
        try:
            inspect.signature(self._module.loss).bind(outputs, targets)
        except TypeError:
            raise InputError(f"{name} must take (self, output, target), or be renamed.") from None
        given = f"It gets output {list(outputs.shape)} and target {list(targets.shape)}"
        given += f" of {targets.dtype}."
        try:
            with warnings.catch_warnings():
                # torch only warns when it compares each graph's output with every other's target.
                warnings.filterwarnings("error", "Using a target size")
                loss = self._module.loss(outputs, targets)
        except Exception as error:
            error.add_note(f"That is in {name}. {given}")
            raise
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            found = list(loss.shape) if isinstance(loss, Tensor) else type(loss).__name__
            raise InputError(
                f"{name} returned {found}, and must return the batch's mean, as a tensor."
            )
        if not loss.requires_grad:
            raise InputError(f"{name} has no gradient. Remove any detach, item or argmax.")
        if targets.isnan().any() and outputs.isfinite().all():
            (grad,) = torch.autograd.grad(loss, outputs, retain_graph=True, materialize_grads=True)
            if not (loss.isfinite() and grad.isfinite().all()):
                raise InputError(
                    f"{name} or its gradient is not finite where labels are missing, which are NaN "
                    "in target. With known = ~target.isnan(), use output[known] and target[known]."
                )
        return loss
