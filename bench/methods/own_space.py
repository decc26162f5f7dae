"""The search space of a user's own network."""

import dis
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bench.methods import Method, is_own_network
from bench.methods.neural import TRAINING_KEYS
from cosgnn.errors import InputError, suggest
from search_spaces.documents import as_section
from search_spaces.space import Space, Spaces, load_spaces, parse_space

if TYPE_CHECKING:
    from cosgnn.nn.pyg.signatures import Constructor


def space_of(method: Method, layers: Spaces) -> Space:
    """For an own network: the shared axes that it takes, its `search_space`, then its entries."""
    if not is_own_network(method):
        return layers.of(method.name).unquoted()
    from cosgnn.nn.pyg.adapter import PyGAdapter, as_network

    kind = pkgutil.resolve_name(method.network)
    place = f"{kind.__name__}.search_space"
    declared = getattr(kind, "search_space", {})
    if not isinstance(declared, Mapping):
        raise InputError(f'{place} must be a dict, such as {{"hidden_channels": [32, 64]}}.')
    network = as_network(kind)
    takes = [*TRAINING_KEYS, *inspect.signature(network).parameters]
    constructor = network.constructor if issubclass(network, PyGAdapter) else None
    usual = {own.lower(): name for name, own in constructor.settings.items()} if constructor else {}

    # Any other name that it does not take stays, to be reported as a mistake.
    unused = [name for name in load_spaces("wide").of("").axes if name not in takes]
    shared = [_without(layer, unused) for owner, layer in layers.layers if owner is None]
    own = parse_space(as_section(declared, place))
    entries = [layer for owner, layer in layers.layers if owner == method.name]
    arguments = {name.lower(): p for name, p in inspect.signature(kind).parameters.items()}
    for layer in (own, *entries):
        for name in sorted(layer.axes.keys() & arguments.keys() & {*TRAINING_KEYS}):
            raise InputError(
                f"{layer.places[name]}: {name} is a setting of the training loop, so it would not "
                f"reach the argument of {kind.__name__} that has that name. Rename the argument."
            )
    ordered = ((method.name, _renamed(layer, usual)) for layer in (*shared, own, *entries))
    space = Spaces(tuple(ordered)).of(method.name)
    if constructor:
        _check_arguments(constructor, space)
    texts = [name for name, axis in own.axes.items() if isinstance(axis.first, str)] + [
        name
        for name, argument in arguments.items()
        if isinstance(argument.default, str) or argument.annotation in (str, "str")
    ]
    return space.unquoted(keep=[usual.get(name, name) for name in texts])


def _check_arguments(constructor: "Constructor", space: Space) -> None:
    from cosgnn.nn.pyg.signatures import ALSO_WIDTHS, SIZES

    kind = constructor.kind.__name__
    if constructor.ambiguity:
        raise InputError(constructor.ambiguity)
    for name in sorted(space.axes.keys() & SIZES.keys()):
        # Unless another argument takes the size, only a name such as `out_dim` can be a width.
        is_size = name not in ALSO_WIDTHS or SIZES[name] == name
        if is_size and SIZES[name] not in constructor.sizes.values() and name != "deg":
            raise InputError(
                f"{space.places[name]}: the data decides {name}, so a space cannot. If {kind} "
                "means something else by it, rename the argument."
            )
    for name in constructor.required:
        if name not in space.axes:
            raise InputError(
                f"{kind} needs a value for {name!r}. Give it a default, or put it in the class's "
                "search_space. The data decides one argument each for in_channels, out_channels "
                "and edge_dim."
            )
    keywords = inspect.getfullargspec(constructor.kind).varkw
    if keywords and not constructor.namespaces and not _reads(constructor.kind, keywords):
        for name, own in constructor.settings.items():
            if own not in constructor.parameters and name not in TRAINING_KEYS:
                raise InputError(
                    f"{space.places[name]}: {own} would go into **{keywords}, which {kind} never "
                    f"reads. {suggest(own, constructor.parameters)}"
                )


def _reads(kind: type, variable: str) -> bool:
    """Whether the constructor's code uses that variable at all."""
    code = inspect.unwrap(kind.__init__).__code__  # type: ignore[misc]
    # From Python 3.13, one instruction may load two variables.
    used = (step.argval for step in dis.get_instructions(code))
    return "locals" in code.co_names or any(
        variable in (names if isinstance(names, tuple) else (names,)) for names in used
    )


def _without(space: Space, names: list[str]) -> Space:
    return replace(space, axes={k: axis for k, axis in space.axes.items() if k not in names})


def _renamed(space: Space, names: Mapping[str, str]) -> Space:
    for name in space.axes:
        if (usual := names.get(name, name)) != name and usual in space.axes:
            raise InputError(f"{space.places[name]}: {name} is also given as {usual}. Keep one.")
    axes = {names.get(name, name): axis for name, axis in space.axes.items()}
    return Space(axes, {names.get(name, name): place for name, place in space.places.items()})
