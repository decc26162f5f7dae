"""Tells the members of a user's class that are meant for us from those that it uses itself."""

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from types import CodeType
from typing import Any

from torch import nn

_LIBRARIES = ("builtins", "cosgnn", "torch", "torch_geometric", "lightning", "pytorch_lightning")


def transform_of(kind: type) -> Callable[[Any], Any] | None:
    """The class's `transform`, if it is a function of one graph that the model leaves to us."""
    transform = getattr(kind, "transform", None)
    if not callable(transform) or isinstance(transform, type):
        return None
    try:
        inspect.signature(transform).bind("graph")
    except TypeError:
        return None
    except ValueError:  # A callable that is written in C may not tell its arguments.
        pass
    return None if "transform()" in names_reached(kind, dir(nn.Module)) else transform


def names_reached(kind: type, roots: Iterable[str]) -> set[str]:
    """The roots, and all that their code names, through methods and the user's functions.

    A member that the model calls on itself is also listed with brackets, as in "transform()".
    """
    bases = [base for base in kind.__mro__ if base not in nn.Module.__mro__]
    selves = {"self", *(base.__name__ for base in bases)}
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
                scope = getattr(function, "__globals__", {}) if is_own(function) else {}
                code = getattr(function, "__code__", None)
                waiting += [(found, scope.get(found)) for found in names_in(code, selves)]
    return reached


def is_own(definition: Any) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] not in _LIBRARIES


def names_in(code: Any, selves: Iterable[str] = ()) -> Iterator[str]:
    if not isinstance(code, CodeType):
        return
    yield from code.co_names
    for before, step in pairwise(dis.get_instructions(code)):
        # A method is loaded as an attribute, and the step before may load two names at once.
        is_call = step.opname == "LOAD_ATTR" and "NULL" in step.argrepr
        loaded = before.argval[-1:] if isinstance(before.argval, tuple) else [before.argval]
        if is_call and any(name in loaded for name in selves):
            yield f"{step.argval}()"
    for constant in code.co_consts:
        yield from names_in(constant, selves)
