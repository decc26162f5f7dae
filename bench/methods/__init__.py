"""The method registry."""

from collections.abc import Container

from bench.custom.loading import import_object
from bench.methods.method import Method
from bench.methods.shipped import (
    anomaly,
    augmented,
    backbones,
    baselines,
    edges,
    ensembles,
    hierarchical,
)
from cosgnn.errors import InputError, suggest

__all__ = ["METHODS", "Method", "find_method"]

METHODS = {
    method.name: method
    for family in (backbones, edges, augmented, hierarchical, baselines, anomaly, ensembles)
    for method in family.METHODS
}


def find_method(name: str | type, own_names: Container[str] = ()) -> Method:
    """A registered method, a user's class, or the class or `Method` at "file.py:Name".

    Args:
        own_names: What a stored run or model calls the user's methods. They keep those names, even
            if a method of such a name has been shipped since.
    """
    if not isinstance(name, str):
        from bench.custom.snapshots import path_of

        name = path_of(name)
    if ":" in name:
        return _own_method(name, [key for key in METHODS if key not in own_names])
    if (key := name.strip().lower().replace("_", "-")) not in METHODS:
        hint = suggest(key, METHODS)
        raise InputError(f"Unknown method {name!r}. {hint} `cosgnn list methods` shows them all.")
    return METHODS[key]


def _own_method(path: str, taken: Container[str]) -> Method:
    from bench.methods.own import OwnNetwork

    found = import_object(path)
    if not isinstance(found, Method):
        return OwnNetwork.of_class(found, path, taken)
    if found.name in taken:
        raise InputError(f"{path} is called {found.name!r}, like a shipped method. Rename it.")
    # A network needs the same checks, however it was named.
    return OwnNetwork(**vars(found)) if found.trainer == OwnNetwork.trainer else found
