"""Variants: settings that are compared, each in a row of its own, rather than searched."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from cosgnn.errors import InputError
from search_spaces.documents import Section, as_section, read_value
from search_spaces.fields import split_names
from search_spaces.space import Space, Value, parse_space, unquote_all
from search_spaces.study import DataSettings, Study, validated

DATA_KEYS = ("features", "edge_features", "remove_edges")
"""The study's keys that a variant may set. They change the graphs, but no label or split."""
MAX_VARIANTS = 300
_NOT_SHARED = ("methods", "epochs", "node_labels", "edge_labels")
"""The last two are also settings of the kernels."""


@dataclass(frozen=True, kw_only=True)
class Variant:
    name: str = ""
    methods: tuple[str, ...] = ()
    """Those that it applies to; all if empty."""
    data: dict[str, Any] = field(default_factory=dict)
    space: Space = field(default_factory=lambda: Space({}, {}))
    """Axes that replace the method's own."""

    def describe(self) -> dict[str, Any]:
        """Its settings, as a study would give them."""
        axes = self.space.axes.items()
        return self.data | {name: a.first if a.size == 1 else a.describe() for name, a in axes}


def variants_of(study: Study) -> list[Variant]:
    """Each of the named `variants`, under each combination of the values in `vary`."""
    named = as_section(study.variants or {"": {}}, "variants")
    axes = _axes(study.vary)
    if (count := len(named) * math.prod(map(len, axes.values()))) > MAX_VARIANTS:
        raise InputError(
            f"The study has {count:,} variants, and a report takes up to {MAX_VARIANTS}. "
            "Vary fewer settings, or put some in the space to have them searched."
        )
    return [variant for key in named for variant in _combinations(named, key, axes)]


def _combinations(named: Section, key: str, axes: Section) -> Iterator[Variant]:
    own = as_section(named[key] or {}, named.places[key])
    for values in product(*axes.values()):
        settings, words = Section(), [named.spellings[key]]
        for name, value in own.items():
            settings.add(name, value, own.places[name])
        for name, value in zip(axes, values, strict=True):
            settings.add(name, value, axes.places[name])
            words.append(f"{name}={_shown(value)}")
        yield _variant(", ".join(filter(None, words)), settings)


def _variant(name: str, settings: Section) -> Variant:
    data = Section()
    for key, value in settings.items():
        if key in DATA_KEYS:
            data.add(key, value, settings.places[key])
        elif key in Study.model_fields and key not in _NOT_SHARED:
            raise InputError(
                f"{settings.places[key]}: all rows of a study share {key}. A variant sets "
                f"{', '.join(DATA_KEYS)}, epochs or a setting of the space. To compare values of "
                f"{key}, run a study for each and give the runs to `cosgnn report`."
            )
    try:
        methods = tuple(split_names(settings.get("methods")))
    except ValueError as error:
        raise InputError(f"{settings.places['methods']}: methods {error}.") from None
    return Variant(
        name=name,
        methods=methods,
        data=validated(DataSettings, data).model_dump(exclude_unset=True),
        space=parse_space(settings, skip=(*DATA_KEYS, "methods")).unquoted(),
    )


def _axes(vary: Any) -> Section:
    """From `setting: [values]` lines, or from the command line's "setting=a,b"."""
    axes = Section()
    if isinstance(vary, str | list | tuple):
        for text in [vary] if isinstance(vary, str) else vary:
            name, _, values = str(text).partition("=")
            axes.add(name, [read_value(word) for word in split_names(values)], "--vary")
    else:
        given = as_section(vary or {}, "vary")
        for name, values in given.items():
            several = isinstance(values, list | tuple | range)
            axes.add(name, list(values) if several else [values], given.places[name])
    for name, values in axes.items():
        if not values or not all(isinstance(value, Value) for value in values):
            raise InputError(
                f"{axes.places[name]}: {name} needs the values to compare, as in "
                "`num_layers: [2, 3]` or --vary num_layers=2,3."
            )
        axes[name] = unquote_all(values)
    return axes


def _shown(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)
