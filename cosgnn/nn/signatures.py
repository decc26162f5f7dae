"""What the arguments of a user's PyG module mean, told from their usual names."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from cosgnn.errors import InputError


def _meanings(**names: str) -> dict[str, str]:
    return {name: usual for usual, others in names.items() for name in (usual, *others.split())}


SIZES = _meanings(
    in_channels="num_features num_node_features num_feats node_features n_features in_features "
    "in_feats in_dim in_size input_dim input_size input_channels input_features node_dim "
    "node_feat_dim feature_dim feature_size feat_dim dim_in dim_features d_in nfeat n_feat",
    out_channels="num_classes num_class n_classes n_class nclass num_outputs n_outputs num_tasks "
    "num_targets out_features out_feats out_dim out_size output_dim output_size output_channels "
    "dim_out dim_target d_out",
    edge_dim="num_edge_features edge_features edge_channels edge_feat_dim edge_attr_dim",
    num_node_stats="",
    num_graph_stats="",
    deg="",
)
"""Constructor arguments that the data decides."""
SETTINGS = _meanings(
    hidden_channels="hidden hidden_dim hidden_size hidden_units hidden_features hid_dim "
    "num_hidden n_hidden nhid dim_h dim_hidden emb_dim",
    num_layers="num_layer n_layers nlayers",
    dropout="dropout_rate dropout_ratio dropout_p drop_ratio",
)
"""Constructor arguments that the shipped spaces vary, under the name that those use."""
BUNDLES = ("dataset", "args", "config", "cfg")
"""Constructor arguments that get one object, with the sizes and settings as attributes."""
INPUTS = _meanings(
    x="h feat feats features node_features node_feats",
    edge_index="edge_idx edges",
    batch="batch_index batch_idx batch_vector graph_index",
    edge_attr="edge_feat edge_feats edge_features",
    edge_weight="",
    num_graphs="batch_size",
    ptr="",
    node_stats="",
    graph_stats="",
    data="",
)
"""Arguments of `forward`, by the attribute of the batch that they get; "data" is the batch."""


class Constructor:
    """A module's `__init__`."""

    def __init__(self, kind: type) -> None:
        self.kind, self._parameters = kind, _named(kind.__init__)  # type: ignore[misc]
        self._declared = [str(name) for name in getattr(kind, "search_space", None) or ()]
        self.sizes = {n: SIZES[n.lower()] for n in self._parameters if n.lower() in SIZES}
        self._bundles = [
            name
            for name, parameter in self._parameters.items()
            if name in BUNDLES and parameter.default in (Parameter.empty, None)
        ]
        names = [name for name in self._parameters if name not in (*self.sizes, *self._bundles)]
        kinds = [p.kind for p in inspect.signature(kind.__init__).parameters.values()]  # type: ignore[misc]
        self._takes_keywords = Parameter.VAR_KEYWORD in kinds
        if self._bundles or self._takes_keywords:
            names += [name for name in self._declared if name not in names]
        self.settings: dict[str, str] = {}
        """The module's own name for each setting, by its name in a space."""
        for name in names:
            usual = SETTINGS.get(name.lower(), name.lower())
            self.settings[name.lower() if usual in (*names, *self.settings) else usual] = name

    @property
    def required(self) -> list[str]:
        """The settings that have no default."""
        return [
            usual
            for usual, name in self.settings.items()
            if name in self._parameters and self._parameters[name].default is Parameter.empty
        ]

    def build(self, sizes: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
        settings = {self.settings[name]: value for name, value in options.items()}
        every_size = {name: sizes[usual] for name, usual in SIZES.items()}
        arguments = {name: sizes[usual] for name, usual in self.sizes.items()}
        arguments |= dict.fromkeys(self._bundles, SimpleNamespace(**every_size | settings))
        for name, value in settings.items():
            if name in self._parameters or not self._bundles:
                arguments[name] = value
        return self.kind(**arguments)


def forward_inputs(kind: Any) -> dict[str, str]:
    """For each argument of `forward` that gets a value, the meaning of that value in `INPUTS`."""
    parameters = _named(kind.forward)
    if not parameters:
        raise InputError(f"{kind.__name__} needs a method forward(self, data).")
    required = [name for name, p in parameters.items() if p.default is Parameter.empty]
    meanings = {name: INPUTS[name.lower()] for name in parameters if name.lower() in INPUTS}
    if len(required) <= 1 and "edge_index" not in meanings.values():
        first = next(iter(parameters))
        return {first: "x" if meanings.get(first) == "x" and len(meanings) > 1 else "data"} | {
            name: meaning for name, meaning in meanings.items() if name != first
        }
    for name in (name for name in required if name not in meanings):
        raise InputError(
            f"{kind.__name__}.forward takes {name!r}, which a sweep cannot supply. Take one "
            f"argument, the Batch, or any of: {', '.join(dict.fromkeys(INPUTS.values()))}."
        )
    # Unit weights say nothing, and some convolutions are slower with them.
    return {n: usual for n, usual in meanings.items() if usual != "edge_weight" or n in required}


def _named(method: Callable[..., Any]) -> dict[str, Parameter]:
    _, *parameters = inspect.signature(method).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
