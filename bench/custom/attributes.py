"""Refuses the hooks and attributes of a user's model that a sweep would ignore."""

import inspect
from collections.abc import Iterator
from difflib import get_close_matches
from types import CodeType
from typing import Any

from torch import nn

from cosgnn.errors import InputError
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.adapter import PyGAdapter

_OPTIMISER = "A sweep trains with Adam, whose settings, such as lr, go in the search_space."
_LOSS = "A sweep minimises the task's loss, and any further scalars that forward returns."
_TRANSFORM = "A sweep applies no transform. Change the data set, or the batch within forward."
_SUBCLASS = "Only a subclass of GraphNetwork, such as Backbone, can have that."
_IGNORED = {
    **dict.fromkeys(("configure_optimizers", "configure_optimizer"), _OPTIMISER),
    **dict.fromkeys(("loss", "loss_fn", "criterion", "training_step"), _LOSS),
    **dict.fromkeys(("transform", "pre_transform"), _TRANSFORM),
    **dict.fromkeys(("capturable", "merges_twins", "rounds_products", "graph_bytes"), _SUBCLASS),
    **dict.fromkeys(("preparation", "synthesis", "adapt", "fit_scalers"), _SUBCLASS),
    "raw_labels": "Only a plain module can have that, and not a subclass of GraphNetwork.",
}
"""Why each has no effect, on the kind of class that does not honour it."""
_OF_MODULES = ("search_space", "uses_structure", "raw_labels")
_OF_NETWORKS = ("search_space", "uses_structure", "merges_twins", "capturable", "rounds_products")
_LIBRARIES = ("builtins", "cosgnn", "torch", "torch_geometric", "lightning", "pytorch_lightning")


def check_attributes(kind: type) -> None:
    """A name that the model's own `__init__` or `forward` leads to is its own business."""
    is_network = issubclass(kind, GraphNetwork)
    honoured = _OF_NETWORKS if is_network else _OF_MODULES
    used = _names_reached(kind, {*honoured, *dir(GraphNetwork if is_network else nn.Module)})
    own = filter(_is_own, kind.__mro__)
    for name in sorted({name for base in own for name in vars(base)} - used):
        if name in _IGNORED:
            if (value := inspect.getattr_static(kind, name)) is not None and value is not False:
                raise InputError(
                    f"{kind.__name__}.{name} would have no effect. {_IGNORED[name]} "
                    "Remove or rename it."
                )
        elif meant := get_close_matches(name.lower(), [*honoured, "configure_optimizers"], 1, 0.85):
            raise InputError(
                f"{kind.__name__}.{name} would have no effect. It looks like a misspelling of "
                f"{meant[0]}. Correct, remove or rename it."
            )


def check_instance(network: GraphNetwork) -> None:
    """These attributes are read before any model is built, so `__init__` sets them too late."""
    model = network.module if isinstance(network, PyGAdapter) else network
    kind = type(model)
    for name in _OF_NETWORKS[:-1] if model is network else _OF_MODULES:
        if (value := vars(model).get(name)) is None:
            continue
        if bool(value) != bool(getattr(kind, name, False)):
            raise InputError(
                f"{kind.__name__} sets self.{name}, which would have no effect, as a sweep reads "
                f"{name} from the class. Set it in the class's body, or rename it."
            )


def _names_reached(kind: type, roots: set[str]) -> set[str]:
    """The roots, and all that their code names, through methods and the user's functions."""
    bases = [base for base in kind.__mro__ if base not in nn.Module.__mro__]
    reached: set[str] = set()
    waiting: list[tuple[str, Any]] = [(name, None) for name in roots]
    while waiting:
        name, helper = waiting.pop()
        if name in reached:
            continue
        reached.add(name)
        for member in (helper, *(vars(base).get(name) for base in bases)):
            function = member.fget if isinstance(member, property) else member
            if inspect.isroutine(function):
                function = inspect.unwrap(function)
                scope = getattr(function, "__globals__", {}) if _is_own(function) else {}
                code = getattr(function, "__code__", None)
                waiting += [(found, scope.get(found)) for found in _names_in(code)]
    return reached


def _is_own(definition: Any) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] not in _LIBRARIES


def _names_in(code: Any) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
