"""The method registry."""

import re

from bench.auto import AUTO
from bench.custom.loading import import_object
from bench.methods.method import Method
from bench.methods.shipped import anomaly, augmented, backbones, hierarchical
from bench.methods.shipped import baselines as classical
from cosgnn.errors import InputError, suggest

__all__ = ["METHODS", "Method", "find_method", "is_own_network"]

_WORD_BOUNDARY = r"_|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"

METHODS = {
    method.name: method
    for family in (backbones, augmented, hierarchical, classical, anomaly)
    for method in family.METHODS
}
"""Those that are trained."""
_SHIPPED = (*METHODS, AUTO)


def find_method(name: str) -> Method:
    """A registered method, or the user's `Method` or module at "file.py:Name" or "module:Name"."""
    if ":" in name:
        return _own_method(name)
    key = name.strip().lower().replace("_", "-")
    if key == AUTO:
        raise InputError(
            "auto is formed from the other methods' fits and has no model or settings of its own. "
            "Name it only among the methods of a sweep."
        )
    if key not in METHODS:
        hint = suggest(key, _SHIPPED)
        raise InputError(f"Unknown method {name!r}. {hint} `cosgnn list methods` shows them all.")
    return METHODS[key]


def is_own_network(method: Method) -> bool:
    """Whether it is a user's model that the shared loop trains."""
    return method.name not in METHODS and method.trainer == Method.trainer


def _own_method(path: str) -> Method:
    found = import_object(path)
    if isinstance(found, Method):
        if found.name in _SHIPPED:
            raise InputError(f"{path} is called {found.name!r}, like a shipped method. Rename it.")
        return found
    from torch import nn

    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{path} must be a subclass of torch.nn.Module, or a bench.Method.")
    if "<locals>" in found.__qualname__:
        raise InputError(f"{path} is defined inside a function. Move it to the top of its file.")
    words = re.split(_WORD_BOUNDARY, found.__name__.replace("CoS", "Cos"))
    name = "-".join(filter(None, words)).lower()
    return Method(
        name=f"own-{name}" if name in _SHIPPED else name,
        network=f"{found.__module__}:{found.__qualname__}",
        uses_structure=bool(getattr(found, "uses_structure", False)),
    )
