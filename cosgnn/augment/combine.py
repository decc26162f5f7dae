"""Puts an add-on on a backbone."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from cosgnn.nn.network import GraphNetwork
from cosgnn.options import extended_signature


class AddOn(GraphNetwork):
    """Overrides some hooks of whichever backbone follows it among a class's bases.

    Its own options are keyword-only, and it hands all other arguments on. It sets `merges_twins`
    or `capturable` only to rule them out.
    """

    def __init__(self, *sizes: Any, **options: Any) -> None:
        super().__init__(*sizes, **options)


def from_options[T](kind: type[T], options: Mapping[str, Any]) -> T:
    """Build a `kind` from those of a network's options that it takes."""
    known = inspect.signature(kind).parameters
    return kind(**{name: value for name, value in options.items() if name in known})


@cache
def combine(add_on: type[AddOn], backbone: type[GraphNetwork]) -> type[GraphNetwork]:
    """Make a network class that is `backbone` with `add_on`, and takes the options of both.

    Args:
        add_on: A subclass of `AddOn`, such as `Dummy` or `MVPool`.
        backbone: The network class whose hooks the add-on overrides.

    Example:
        >>> from cosgnn.augment.mvpool import MVPool
        >>> from cosgnn.nn.models.gcn import GCN
        >>> network = combine(MVPool, GCN)(in_channels=4, num_layers=2, pool_ratio=0.5)
        >>> type(network).__name__
        'MVPoolGCN'
    """
    members = {
        "__doc__": add_on.__doc__,
        "__module__": "cosgnn.augment.networks",
        "__signature__": extended_signature(backbone, add_on),
    }
    return type(add_on.__name__ + backbone.__name__, (add_on, backbone), members)
