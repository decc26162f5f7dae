"""Where a user's hooks are, and which arguments `configure_optimizers` gets."""

import inspect
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.adapter import PyGAdapter

EPOCHS = ("epochs", "max_epochs", "num_epochs")
TOTAL_STEPS = ("total_steps", "num_training_steps")
LENGTHS = (*EPOCHS, "steps_per_epoch", *TOTAL_STEPS)
"""The arguments of `configure_optimizers` that are given the length of the fit."""


def own_class(network: type[GraphNetwork]) -> type:
    """The class that the user wrote."""
    return network.constructor.kind if issubclass(network, PyGAdapter) else network


def own_module(network: GraphNetwork) -> Any:
    return network.module if isinstance(network, PyGAdapter) else network


def optimiser_settings(network: type[GraphNetwork]) -> dict[str, Parameter]:
    """The arguments of its `configure_optimizers` that a space may set, by their names there."""
    if not callable(hook := getattr(own_class(network), "configure_optimizers", None)):
        return {}
    return {
        p.name.lower(): p
        for p in list(inspect.signature(hook).parameters.values())[1:]
        if p.name not in LENGTHS and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def constructor_options(network: type[GraphNetwork], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options but for those that only its `configure_optimizers` takes."""
    if others := set(optimiser_settings(network)):
        others -= inspect.signature(network).parameters.keys()
    return {name: value for name, value in options.items() if name not in others}


def optimiser_arguments(
    network: GraphNetwork, options: Mapping[str, Any], epochs: int, steps_per_epoch: int
) -> dict[str, Any]:
    settings = optimiser_settings(type(network))
    lengths = dict.fromkeys(EPOCHS, epochs) | dict.fromkeys(TOTAL_STEPS, epochs * steps_per_epoch)
    lengths["steps_per_epoch"] = steps_per_epoch
    taken = inspect.signature(own_module(network).configure_optimizers).parameters
    return {name: length for name, length in lengths.items() if name in taken} | {
        settings[name].name: value for name, value in options.items() if name in settings
    }
