"""What a model's own `configure_optimizers` and `loss` do to its search space.

Each is switched on by a setting, so that a stored fit says how it was trained.
"""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cosgnn.errors import InputError
from cosgnn.training.spec import OPTIMISER_KEYS
from search_spaces.space import Choice, Space

HOOKS = {"own_optimizer": "configure_optimizers", "own_loss": "loss"}
"""The setting that switches each on."""
_REPLACED = {"own_optimizer": OPTIMISER_KEYS, "own_loss": ("class_weights",)}


def replaced_keys(config: Mapping[str, Any]) -> dict[str, str]:
    """The settings that the loop leaves to the model in this configuration, and to which hook."""
    return {key: HOOKS[on] for on, keys in _REPLACED.items() if config.get(on) for key in keys}


def with_hooks(kind: type, space: Space, written: Iterable[Space]) -> Space:
    """Switch a class's hooks on, and drop the shared axes that would then reach nothing.

    Args:
        written: The layers for this model alone. Their axes stay, to be reported as mistakes.
    """
    from cosgnn.nn.pyg.hooks import names_reached

    found = _defined(kind)
    if "loss" in names_reached(kind, {"__init__", "forward"}):  # It is then the model's business.
        found.discard("own_loss")
    places = {name: f"{kind.__name__}.{HOOKS[name]}" for name in found}
    space = Space(dict.fromkeys(found, Choice((True,))), places) | space
    kept = {*_taken(kind), *(name for layer in written for name in layer.axes)}
    unused = replaced_keys(space.unquoted().first).keys() - kept
    return replace(space, axes={k: axis for k, axis in space.axes.items() if k not in unused})


def check_hooks(name: str, kind: type, space: Space) -> None:
    """Refuse a hook that cannot be called, and a setting that a hook has made ineffective."""
    from cosgnn.nn.pyg.adapter import as_network
    from cosgnn.training.model.hooks import LENGTHS, optimiser_settings

    first = space.first
    for key in sorted(HOOKS.keys() & space.axes.keys()):
        if space.axes[key].size > 1:
            raise InputError(f"{space.places[key]}: {key} takes one value. Compare with `vary`.")
        if first[key] and key not in _defined(kind):
            raise InputError(f"{space.places[key]}: {name} brings no {HOOKS[key]} of its own.")
    for key, hook in replaced_keys(first).items():
        if key in space.axes and key not in _taken(kind):
            taker = "__init__" if hook == "loss" else f"{hook} or __init__"
            raise InputError(
                f"{space.places[key]}: {key} would change nothing for {name}, which has its own "
                f"{hook}. Remove it, or make it an argument of {taker}."
            )
    settings = optimiser_settings(as_network(kind)) if first.get("own_optimizer") else {}
    for key, argument in settings.items():
        if key not in space.axes and argument.default is argument.empty:
            raise InputError(
                f"{kind.__name__}.configure_optimizers needs a value for {argument.name!r}. Give "
                "it a default, or put it in the class's search_space. The loop gives "
                f"{', '.join(LENGTHS)}."
            )


def _defined(kind: type) -> set[str]:
    """A `GraphNetwork` has a `loss` of another form, and Lightning's base class an empty hook."""
    from cosgnn.nn.network import GraphNetwork

    found = set()
    for key, name in HOOKS.items():
        hook = getattr(kind, name, None)
        is_empty = getattr(hook, "__qualname__", "").startswith("LightningModule.")
        if callable(hook) and not is_empty:
            found.add(key)
    return found - {"own_loss"} if issubclass(kind, GraphNetwork) else found


def _taken(kind: type) -> set[str]:
    from cosgnn.nn.pyg.adapter import as_network
    from cosgnn.training.model.hooks import optimiser_settings

    network = as_network(kind)
    return {*inspect.signature(network).parameters, *optimiser_settings(network)}
