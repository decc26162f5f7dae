"""Puts faster methods in the place of a module's layers' own, for the length of one call."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Route(NamedTuple):
    method: str
    """The name of the layer's method that is replaced."""
    function: Callable[..., Tensor | None]
    """Takes the layer, the call's context and the method's arguments. It returns None, before it
    has any effect, if it cannot give the method's own result."""


_context: ContextVar[Any] = ContextVar("context", default=None)
"""Each thread has its own, so another thread that calls a routed layer gets the layer's method."""


@contextmanager
def routed(module: nn.Module, routes: Mapping[type, Route], context: Any) -> Iterator[None]:
    """Within this, each layer whose exact type is in `routes` tries its route first.

    Only the layers' instances change, and they are as before afterwards.
    """
    installed, token = [], _context.set(context)
    try:
        for layer in _eager_layers(module):
            route = routes.get(type(layer))
            if route and route.method not in vars(layer):
                method = vars(layer)[route.method] = partial(_dispatch, route, layer)
                installed.append((vars(layer), route.method, method))
        yield
    finally:
        _context.reset(token)
        for attributes, name, method in installed:
            # The model may have set a method of its own meanwhile, as PyG's explain mode does.
            if attributes.get(name) is method:
                del attributes[name]


def _eager_layers(module: nn.Module) -> Iterator[nn.Module]:
    """All but those within compiled modules, which a change of method would compile again."""
    seen, waiting = {id(module)}, [module]
    while waiting:
        layer = waiting.pop()
        if not (layer._compiled_call_impl or "_orig_mod" in layer._modules):
            yield layer
            for child in layer._modules.values():
                if child is not None and id(child) not in seen:
                    seen.add(id(child))
                    waiting.append(child)


def _dispatch(route: Route, layer: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
    if _is_eager() and (context := _context.get()) is not None:
        try:
            if (out := route.function(layer, context, *args, **kwargs)) is not None:
                return out
        except TypeError as error:
            # With no deeper frame, the arguments did not fit, and the layer's method judges them.
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
    return getattr(type(layer), route.method)(layer, *args, **kwargs)


def _is_eager() -> bool:
    """Whether torch just runs operations, without tracing, watching or transforming them."""
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._is_any_autocast_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch.nn.modules.module._has_any_global_hook()
        or torch.autograd.forward_ad._current_level >= 0
        # Checkpointing sets these hooks. It repeats layers after the call, so without their routes.
        or torch._C._autograd._top_saved_tensors_default_hooks(False)
    )
