"""Checks the values of options against their type annotations, with pydantic in strict mode.

An option is checked if its annotation states a rule: `Annotated` with bounds, a `Literal`, `bool`,
or a union that has one of these. Values are never converted.
"""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from cosgnn.errors import InputError

Count = Annotated[int, Field(ge=1)]
NonNegativeInt = Annotated[int, Field(ge=0)]
NonNegative = Annotated[float, Field(ge=0)]
Proportion = Annotated[float, Field(gt=0, le=1)]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Flag = Annotated[bool, BeforeValidator(lambda value: bool(value) if value in (0, 1) else value)]
"""True or false. Unlike `bool`, it also takes 0 and 1."""

_KINDS = {"integer": "a whole number", "number": "a number", "boolean": "true or false"}
_BOUNDS = {
    "minimum": "of at least",
    "exclusiveMinimum": "above",
    "maximum": "of at most",
    "exclusiveMaximum": "below",
}


def checked[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function or constructor check its arguments. Its signature stays as it is.

    Example:
        >>> @checked
        ... def diffuse(hops: Count = 3): ...
        >>> diffuse(hops=0)
        Traceback (most recent call last):
        cosgnn.errors.InputError: hops must be a whole number of at least 1, got 0.
    """
    parameters = inspect.signature(function).parameters.values()
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]

    @wraps(function)
    def with_checks(*args: Any, **kwargs: Any) -> Any:
        _check_values(function, dict(zip(positional, args, strict=False)) | kwargs)
        return function(*args, **kwargs)

    return with_checks  # type: ignore[return-value]


def check_fields(instance: Any) -> None:
    """Check the fields of a dataclass, also inherited ones. Call it from `__post_init__`."""
    kind: Any = type(instance)
    _check_values(kind, {name: getattr(instance, name) for name in _rules(kind)})


def check_option(name: str, value: Any, annotation: Any) -> None:
    """Raise an `InputError` with the name, the rule and the value, unless the value is allowed."""
    adapter = _adapter(annotation)
    try:
        adapter.validate_python(value)
    except ValidationError:
        rule = _describe(adapter.json_schema())
        raise InputError(f"{name} must be {rule}, got {value!r}.") from None


def extended_signature(base: Callable[..., Any], own: Callable[..., Any]) -> inspect.Signature:
    """The parameters of `base`, with the keyword-only ones of `own` added or put in their place."""
    added = {n: p for n, p in inspect.signature(own).parameters.items() if p.kind is p.KEYWORD_ONLY}
    return inspect.Signature(list(({**inspect.signature(base).parameters} | added).values()))


def _check_values(owner: Any, values: dict[str, Any]) -> None:
    for name, annotation in _rules(owner).items():
        if name in values:
            check_option(name, values[name], annotation)


@cache
def _rules(owner: Any) -> dict[str, Any]:
    hints = get_type_hints(owner, include_extras=True)
    return {name: hint for name, hint in hints.items() if _states_rule(hint)}


def _states_rule(hint: Any) -> bool:
    if get_origin(hint) is Union:
        return any(map(_states_rule, get_args(hint)))
    return hint is bool or get_origin(hint) in (Annotated, Literal)


@cache
def _adapter(annotation: Any) -> TypeAdapter:
    return TypeAdapter(annotation, config=ConfigDict(strict=True, allow_inf_nan=False))


def _describe(schema: dict[str, Any]) -> str:
    """Put a JSON schema into words, such as "a number from 0 to 1"."""
    if "anyOf" in schema:
        return " or ".join(map(_describe, schema["anyOf"]))
    if "const" in schema:
        return str(schema["const"])
    if "enum" in schema:
        return f"one of {', '.join(map(str, schema['enum']))}"
    kind = _KINDS.get(schema["type"], schema["type"])
    if "minimum" in schema and "maximum" in schema:
        return f"{kind} from {schema['minimum']:,} to {schema['maximum']:,}"
    bounds = [f"{words} {schema[key]:,}" for key, words in _BOUNDS.items() if key in schema]
    return f"{kind} {' and '.join(bounds)}".strip()
