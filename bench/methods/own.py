"""A user's own network as a method, with its name and its search space."""

import dis
import inspect
import pkgutil
import re
from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bench.methods.hooks import with_hooks
from bench.methods.method import Method
from bench.methods.neural import TRAINING_KEYS, divide
from cosgnn.errors import InputError, suggest
from search_spaces.documents import as_section
from search_spaces.space import Space, Spaces, load_spaces, parse_space

if TYPE_CHECKING:
    from cosgnn.nn.pyg.signatures import Constructor


_WORD_BOUNDARY = r"_|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"


class OwnNetwork(Method):
    """A user's model that the shared loop trains."""

    needs_trial_batch = True

    @classmethod
    def of_class(cls, kind: Any, path: str, taken: Container[str]) -> Self:
        """The method for the class that was found at `path`, under a name that is not taken."""
        from torch import nn

        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise InputError(f"{path} must be a subclass of torch.nn.Module, or a bench.Method.")
        # A class from a notebook cannot be found under its own module's name.
        module, name = kind.__module__, kind.__qualname__
        if module == "__main__" or "<locals>" in name:
            source, _, name = path.strip().rpartition(":")
            module = Path(source).stem if source.endswith(".py") else source
        network = f"{module}:{name}"
        words = re.split(_WORD_BOUNDARY, kind.__name__.replace("CoS", "Cos"))
        name = "-".join(filter(None, words)).lower()
        return cls(
            name=f"own-{name}" if name in taken else name,
            network=network,
            uses_structure=bool(getattr(kind, "uses_structure", False)),
        )

    def space(self, layers: Spaces) -> Space:
        """The shared axes that it takes, then its `search_space`, then its entries in the study."""
        return _space_of(self, layers)

    def check_code(self) -> None:
        from bench.custom.attributes import check_attributes

        check_attributes(pkgutil.resolve_name(self.network))


def _space_of(method: Method, layers: Spaces) -> Space:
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
    entries = [layer for owner, layer in (*layers.layers, *layers.last) if owner == method.name]
    last = [
        layer if owner else _without(layer, unused)
        for owner, layer in layers.last
        if owner in (None, method.name)
    ]
    arguments = {name.lower(): p for name, p in inspect.signature(kind).parameters.items()}
    ordered = ((method.name, _renamed(layer, usual)) for layer in (*shared, own, *entries, *last))
    space = with_hooks(kind, Spaces(tuple(ordered)).of(method.name), (own, *entries))
    for layer in (own, *entries):
        for name in sorted(layer.axes.keys() & arguments.keys() & divide(space.first)[0].keys()):
            raise InputError(
                f"{layer.places[name]}: {name} is a setting of the training loop, so it would not "
                f"reach the argument of {kind.__name__} that has that name. Rename the argument."
            )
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
