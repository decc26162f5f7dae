"""The running moments of a model's norms, whether those are ours, torch's or PyG's."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from cosgnn.nn.blocks import BatchNorm


class RunningMoments:
    """Lets the loop start all running moments afresh. It hooks into the model's torch norms."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model
        self._nodes_seen = [m.nodes_seen for m in model.modules() if isinstance(m, BatchNorm)]
        self._hooks = [_TorchNormHooks(m) for m in model.modules() if _is_torch_norm(m)]

    @cached_property
    def norms(self) -> list[nn.Module]:
        """Those that were training when this was first read. A model may keep others frozen."""
        modules = (m for m in self._model.modules() if m.training)
        return [m for m in modules if isinstance(m, BatchNorm) or _is_torch_norm(m)]

    @property
    def ran_torch_norm(self) -> bool:
        """Whether one has updated its moments since the last restart."""
        return any(hooks.values_seen for hooks in self._hooks)

    def restart(self, *, fixed_weights: bool = False) -> None:
        """Let the coming batches alone decide the moments.

        Args:
            fixed_weights: No batch will be out of date, so a torch norm's momentum plays no part.
        """
        if self._nodes_seen:
            torch._foreach_zero_(self._nodes_seen)
        for hooks in self._hooks:
            hooks.values_seen, hooks.uses_momentum = 0, not fixed_weights

    def train_norms_only(self) -> None:
        self._model.eval()
        for norm in self.norms:
            norm.train()


def _is_torch_norm(module: nn.Module) -> bool:
    """PyG's `HeteroBatchNorm` has the attributes of torch's norms, but not their base class."""
    if isinstance(module, torch.jit.ScriptModule):  # It takes no hooks.
        return False
    return hasattr(module, "momentum") and (
        bool(getattr(module, "track_running_stats", False)) and "running_mean" in module._buffers
    )


class _TorchNormHooks:
    """Gives a torch norm the rule of `ops.norm_relu`, for the length of each call.

    A batch counts by its share of the values seen, and by at least the norm's own momentum.
    """

    def __init__(self, norm: nn.Module) -> None:
        self.values_seen, self.uses_momentum = 0, True
        self._own: dict[str, Any] = {}
        norm.register_forward_pre_hook(self._adjust, with_kwargs=True)
        norm.register_forward_hook(self._restore, always_call=True)

    def _adjust(self, norm: Any, args: tuple, kwargs: dict[str, Any]) -> None:
        if not norm.training:
            return
        x = next(value for value in (*args, *kwargs.values()) if isinstance(value, Tensor))
        self._own = {"training": True, "momentum": norm.momentum}
        if isinstance(norm, _BatchNorm) and x.numel() <= x.shape[1]:
            norm.training = False  # One row has no variance, so the running moments stand in.
        elif norm.momentum != 0 and x.numel():  # A momentum of 0 freezes the moments.
            self.values_seen += x.numel()
            least = (self.uses_momentum and norm.momentum) or 0.0
            norm.momentum = max(x.numel() / self.values_seen, least)

    def _restore(self, norm: nn.Module, *_: Any) -> None:
        vars(norm).update(self._own)
        self._own = {}
