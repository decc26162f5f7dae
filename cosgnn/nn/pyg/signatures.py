"""What the arguments of a user's PyG module mean, told from their usual names."""

import inspect
from collections.abc import Callable, Iterable, Mapping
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
ALSO_WIDTHS = frozenset(
    name
    for name in SIZES
    if "out" in name.split("_") or name.startswith(("output_", "edge_", "node_", "feat"))
)
"""Those of `SIZES` that people also use for the width of a layer, as in `out_dim=128`."""
SETTINGS = _meanings(
    hidden_channels="hidden hidden_dim hidden_size hidden_units hidden_features hid_dim "
    "num_hidden n_hidden nhid dim_h dim_hidden emb_dim",
    num_layers="num_layer n_layers nlayers",
    dropout="dropout_rate dropout_ratio dropout_p drop_ratio",
)
"""Constructor arguments that the shipped spaces vary, under the name that those use."""
NAMESPACES = ("dataset", "args", "config", "cfg")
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


class Namespace(SimpleNamespace):
    """What an argument such as `args` or `config` gets. It records which attributes are read."""

    __slots__ = ("names_read",)

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        self.names_read: set[str] = set()

    def __getattribute__(self, name: str) -> Any:
        object.__getattribute__(self, "names_read").add(name)
        return super().__getattribute__(name)

    def __deepcopy__(self, memo: object = None) -> "Namespace":
        """Share the record with the copy, so that what is read from the copy counts too."""
        twin = Namespace(**object.__getattribute__(self, "__dict__"))
        twin.names_read = self.names_read
        return twin

    __copy__ = __deepcopy__


class Constructor:
    """Tells which arguments of a module's `__init__` are sizes and which are settings."""

    def __init__(self, kind: type) -> None:
        self.kind, self.parameters = kind, named_parameters(kind.__init__)  # type: ignore[misc]
        self.declared = [str(name) for name in getattr(kind, "search_space", None) or ()]
        self.namespaces = [
            name
            for name, parameter in self.parameters.items()
            if name in NAMESPACES and parameter.default in (Parameter.empty, None)
        ]
        self.ambiguity = ""
        """Why it cannot be told which argument takes a size. An earlier export still loads."""
        self.sizes = {
            name: usual
            for usual in dict.fromkeys(SIZES.values())
            if (name := self._argument_for(usual))
        }
        """The meaning of each argument that the data decides."""
        names = [name for name in self.parameters if name not in (*self.sizes, *self.namespaces)]
        kinds = [p.kind for p in inspect.signature(kind.__init__).parameters.values()]  # type: ignore[misc]
        if self.namespaces or Parameter.VAR_KEYWORD in kinds:
            names += [name for name in self.declared if name not in (*names, *self.sizes)]
        self.settings: dict[str, str] = {}
        """The module's own name for each setting, by its name in a space."""
        for name in names:
            usual = SETTINGS.get(name.lower(), name.lower())
            self.settings[name.lower() if usual in (*names, *self.settings) else usual] = name

    @property
    def all_aliases(self) -> dict[str, str]:
        """Every argument that is named like a size. Exports without "arguments" gave it to all."""
        return {name: SIZES[name.lower()] for name in self.parameters if name.lower() in SIZES}

    @property
    def required(self) -> list[str]:
        """The settings that have no default."""
        return [usual for usual, name in self.settings.items() if self._is_required(name)]

    def build(
        self, sizes: Mapping[str, Any], options: Mapping[str, Any], meanings: Mapping[str, str]
    ) -> tuple[Any, Namespace]:
        """Return the module and its namespace. `meanings` says which arguments get `sizes`."""
        settings = {self.settings[name]: value for name, value in options.items()}
        namespace = Namespace(**{name: sizes[usual] for name, usual in SIZES.items()} | settings)
        arguments = {name: sizes[usual] for name, usual in meanings.items()}
        arguments |= dict.fromkeys(self.namespaces, namespace)
        for name, value in settings.items():
            if name in self.parameters or not self.namespaces:
                arguments[name] = value
        return self.kind(**arguments), namespace

    def check_reads(self, namespace: Namespace) -> None:
        """Refuse a module that took one size under two names, of which one may mean a width."""
        read = sorted(SIZES.keys() & namespace.names_read - {*self.settings.values()})
        taken = self.sizes | {name: SIZES[name] for name in read}
        for name in ALSO_WIDTHS.intersection(read):
            if len(aliases := [other for other in taken if taken[other] == SIZES[name]]) > 1:
                raise InputError(self._two_readings(aliases))

    def _argument_for(self, usual: str) -> str | None:
        """Pick the argument that most surely means this size. Its other aliases are settings."""
        searched = [name.lower() for name in self.declared]
        evidence = {
            name: (self._is_required(name), name.lower() not in ALSO_WIDTHS)
            for name, meaning in self.all_aliases.items()
            if meaning == usual
            and name.lower() not in searched
            and _may_be(usual, self.parameters[name].default)
        }
        if any(map(self._is_required, self.namespaces)) and usual != "edge_dim":
            # The object holds the size, so beside it `out_dim=128` is taken for a width.
            evidence = {name: signs for name, signs in evidence.items() if any(signs)}
        surest = tuple(map(any, zip(*evidence.values(), strict=True)))
        best = [name for name, signs in evidence.items() if signs == surest]
        if len(best) == 1:
            return best[0]
        if evidence:
            self.ambiguity = self._two_readings(evidence)
        return None

    def _is_required(self, name: str) -> bool:
        return name in self.parameters and self.parameters[name].default is Parameter.empty

    def _two_readings(self, names: Iterable[str]) -> str:
        first, *others = names
        return (
            f"{self.kind.__name__} takes {' and '.join(map(repr, (first, *others)))}, and each "
            f"could be the data's {SIZES[first.lower()]}. Rename the one that is not, or give "
            "its values in the class's search_space."
        )


def _may_be(size: str, default: Any) -> bool:
    """The default tells a size from a flag such as `edge_features=False`, or from `deg=3`."""
    return not isinstance(default, bool | str) and not (size == "deg" and isinstance(default, int))


def forward_inputs(kind: Any) -> dict[str, str]:
    """For each argument of `forward` that needs a value, its meaning in `INPUTS` or its name."""
    parameters = named_parameters(kind.forward)
    if not parameters:
        raise InputError(f"{kind.__name__} needs a method forward(self, data).")
    required = [name for name, p in parameters.items() if p.default is Parameter.empty]
    meanings = {name: INPUTS[name.lower()] for name in parameters if name.lower() in INPUTS}
    if len(required) <= 1 and "edge_index" not in meanings.values():
        first = next(iter(parameters))
        return {first: "x" if meanings.get(first) == "x" and len(meanings) > 1 else "data"} | {
            name: meaning for name, meaning in meanings.items() if name != first
        }
    meanings |= {name: name for name in required if name not in meanings}
    # Unit weights say nothing, and some convolutions are slower with them.
    return {n: usual for n, usual in meanings.items() if usual != "edge_weight" or n in required}


def named_parameters(method: Callable[..., Any]) -> dict[str, Parameter]:
    _, *parameters = inspect.signature(method).parameters.values()
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
