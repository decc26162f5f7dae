"""The search space of a user's own network."""

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import replace

from bench.methods import Method, is_own_network
from cosgnn.errors import InputError
from search_spaces.documents import as_section
from search_spaces.space import Space, Spaces, load_spaces, parse_space


def space_of(method: Method, layers: Spaces) -> Space:
    """For an own network: the shared axes that it takes, its `search_space`, then its entries."""
    if not is_own_network(method):
        return layers.of(method.name)
    from bench.execution.neural import TRAINING_KEYS
    from cosgnn.nn.foreign import ForeignNetwork, as_network

    kind = pkgutil.resolve_name(method.network)
    network = as_network(kind)
    takes = [*TRAINING_KEYS, *inspect.signature(network).parameters]
    constructor = network.constructor if issubclass(network, ForeignNetwork) else None
    usual = {own.lower(): name for name, own in constructor.settings.items()} if constructor else {}

    place = f"{kind.__name__}.search_space"
    declared = getattr(kind, "search_space", {})
    if not isinstance(declared, Mapping):
        raise InputError(f'{place} must be a dict, such as {{"hidden_channels": [32, 64]}}.')
    # Any other name that it does not take stays, to be reported as a mistake.
    unused = [name for name in load_spaces("wide").of("").axes if name not in takes]
    ordered = [
        *(_without(layer, unused) for owner, layer in layers.layers if owner is None),
        parse_space(as_section(declared, place)),
        *(layer for owner, layer in layers.layers if owner == method.name),
    ]
    space = Spaces(tuple((method.name, _renamed(x, usual)) for x in ordered)).of(method.name)
    for name in constructor.required if constructor else ():
        if name not in space.axes:
            raise InputError(
                f"{kind.__name__} needs a value for {name!r}. Give it a default, or put it in the "
                f"class's search_space. If the data decides it, call it in_channels, "
                "out_channels or edge_dim."
            )
    return space


def _without(space: Space, names: list[str]) -> Space:
    return replace(space, axes={k: axis for k, axis in space.axes.items() if k not in names})


def _renamed(space: Space, names: Mapping[str, str]) -> Space:
    axes = {names.get(name, name): axis for name, axis in space.axes.items()}
    return Space(axes, {names.get(name, name): place for name, place in space.places.items()})
