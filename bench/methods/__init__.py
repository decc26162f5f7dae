"""The method registry."""

import re

from bench.methods import augmented, backbones, classical, hierarchical
from bench.methods.method import Method
from bench.user_code import import_object
from cosgnn.errors import InputError
from search_spaces.errors import suggest

__all__ = ["METHODS", "Method", "find_method"]

METHODS = {
    method.name: method
    for family in (backbones, augmented, hierarchical, classical)
    for method in family.METHODS
}


def find_method(name: str) -> Method:
    """A registered method, or the user's `Method` or network at "file.py:Name" or "module:Name"."""
    if ":" in name:
        return _own_method(name)
    key = name.strip().lower().replace("_", "-")
    if key not in METHODS:
        hint = suggest(key, METHODS)
        raise InputError(f"Unknown method {name!r}. {hint} `cosgnn list methods` shows them all.")
    return METHODS[key]


def _own_method(path: str) -> Method:
    found = import_object(path)
    if not isinstance(found, Method):
        if not (isinstance(found, type) and hasattr(found, "uses_structure")):
            raise InputError(f"{path} must be a GraphNetwork subclass or a bench.Method.")
        words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", found.__name__)
        found = Method(
            name=words.lower().replace("_", "-"),
            network=f"{found.__module__}:{found.__qualname__}",
            uses_structure=found.uses_structure,
        )
    if found.name in METHODS:
        raise InputError(f"{path} is called {found.name!r}, like a shipped method. Rename it.")
    return found
