"""Refuses the hooks and attributes of a user's model that a sweep would ignore."""

import inspect
from difflib import get_close_matches

from torch import nn
from torch_geometric.transforms import BaseTransform

from cosgnn.errors import InputError
from cosgnn.nn.network import GraphNetwork
from cosgnn.nn.pyg.adapter import PyGAdapter
from cosgnn.nn.pyg.hooks import is_own, names_reached, transform_of

_OPTIMISER = "A sweep calls configure_optimizers(), by that name."
_LOSS = "A sweep minimises the task's loss, or what the method loss() returns."
_TRANSFORM = "A sweep applies a plain module's transform, by that name, once before training."
_SUBCLASS = "Only a subclass of GraphNetwork, such as Backbone, can have that."
_MODULE = "Only a plain module can have that, and not a subclass of GraphNetwork."
_IGNORED = {
    "configure_optimizer": _OPTIMISER,
    **dict.fromkeys(("loss_fn", "criterion", "training_step"), _LOSS),
    **dict.fromkeys(("pre_transform", "pretransform", "transforms"), _TRANSFORM),
    **dict.fromkeys(("capturable", "merges_twins", "rounds_products", "graph_bytes"), _SUBCLASS),
    **dict.fromkeys(("preparation", "synthesis", "adapt", "fit_scalers"), _SUBCLASS),
    "raw_labels": _MODULE,
    "transform": f"{_MODULE} Such a subclass has `preparation` for that.",
}
"""Why each has no effect, on the kind of class that does not honour it."""
_OF_MODULES = ("search_space", "uses_structure", "raw_labels")
_OF_NETWORKS = ("search_space", "uses_structure", "merges_twins", "capturable", "rounds_products")


def check_attributes(kind: type) -> None:
    """A name that the model's own `__init__` or `forward` leads to is its own business."""
    is_network = issubclass(kind, GraphNetwork)
    honoured = [*(_OF_NETWORKS if is_network else _OF_MODULES), "configure_optimizers"]
    roots = [*honoured, "loss", *dir(GraphNetwork if is_network else nn.Module)]
    used = names_reached(kind, roots)
    if not is_network and transform_of(kind):
        # The class's body may have put the transform together from such attributes.
        used = names_reached(kind, [*roots, *(n for n in dir(kind) if "transform" in n.lower())])
    elif not is_network and "transform" not in used and getattr(kind, "transform", None):
        raise InputError(
            f"{kind.__name__}.transform must take one Data, and runs before any model is built. "
            "Give it an instance such as VirtualNode(), a Compose of several, or a function or "
            "@staticmethod."
        )
    own = filter(is_own, kind.__mro__)
    for name in sorted({name for base in own for name in vars(base)} - used):
        if name in _IGNORED:
            if (value := inspect.getattr_static(kind, name)) is not None and value is not False:
                raise InputError(
                    f"{kind.__name__}.{name} would have no effect. {_IGNORED[name]} "
                    "Remove or rename it."
                )
        elif name.lower().startswith(("_transform", "transformer")):
            continue
        elif meant := get_close_matches(name.lower(), [*honoured, "transform"], 1, 0.85):
            raise InputError(
                f"{kind.__name__}.{name} would have no effect. It looks like a misspelling of "
                f"{meant[0]}. Correct, remove or rename it."
            )


def check_instance(network: GraphNetwork) -> None:
    """These attributes are read before any model is built, so `__init__` sets them too late."""
    model = network.module if isinstance(network, PyGAdapter) else network
    kind = type(model)
    late = vars(model).get("transform")
    is_late = late is not getattr(kind, "transform", None) and isinstance(late, BaseTransform)
    if is_late and "transform()" not in names_reached(kind, dir(type(network))):
        raise InputError(
            f"{kind.__name__} sets self.transform, which would have no effect, as a sweep reads "
            "transform from the class. Set it in the class's body, or rename it."
        )
    for name in _OF_NETWORKS[:-1] if model is network else _OF_MODULES:
        if (value := vars(model).get(name)) is None:
            continue
        if bool(value) != bool(getattr(kind, name, False)):
            raise InputError(
                f"{kind.__name__} sets self.{name}, which would have no effect, as a sweep reads "
                f"{name} from the class. Set it in the class's body, or rename it."
            )
