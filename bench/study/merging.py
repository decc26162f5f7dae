"""Adds a study to the run that its folder holds, if the two belong together."""

import json
from collections.abc import Container, Iterator

from bench.run.record import ProtocolRecord, Record
from cosgnn.errors import InputError

_DATA_KEYS = (
    *("metric", "positive_class", "anomalous_class"),
    *("edge_features", "remove_edges", "max_graphs"),
)
Cells = Container[tuple[str, str]]
"""Pairs of a method and a data set."""
_KEPT = {"environment", "environments", "gpu_fallbacks", "superseded"}


def merge_records(old: Record, new: Record, folder: str, begun: Cells) -> Record:
    """The run after `new` is added to it: all methods and data sets, under the new budget."""
    if difference := next(_differences(old, new, begun), None):
        raise InputError(
            f"{folder} holds results that do not mix with this study: {difference}. "
            "Restore the old setting to go on, or give --out a new folder."
        )
    methods, datasets = new.methods | old.methods | new.methods, new.datasets | old.datasets
    datasets |= new.datasets
    for name in old.methods.keys() & new.methods.keys():
        both = old.methods[name].variants + new.methods[name].variants
        earlier = {
            k: v for k, v in old.methods[name].dataset_spaces.items() if k not in new.datasets
        }
        methods[name] = methods[name].but(
            variants=list(dict.fromkeys(both)),
            dataset_spaces=earlier | methods[name].dataset_spaces,
        )
    # Once results have been chosen in the light of test graphs, they stay so.
    datasets |= {
        n: datasets[n].but(optimistic=True) for n, d in old.datasets.items() if d.optimistic
    }
    # A limit is counted again while its cell is empty, as its space may still change.
    limits = [
        limit
        for limit in old.size_limits
        if (limit.method, limit.dataset) in begun
        or limit.method not in new.methods
        or limit.dataset not in new.datasets
    ]
    # A command that only adds other methods says nothing against the planned reference.
    planned, reference = old.study.reference, new.study.reference
    if planned and planned.partition(" (")[0] not in {*new.methods, *new.ensembles}:
        reference = reference or planned
    metric, *others = {about.metric for about in datasets.values()}
    return new.but(
        study=new.study.but(
            methods=list(methods),
            datasets=list(datasets),
            reference=reference,
            metric=None if others else metric,
        ),
        sources=new.sources.but(
            methods=old.sources.methods | new.sources.methods,
            datasets=old.sources.datasets | new.sources.datasets,
            dataset_spaces=old.sources.dataset_spaces | new.sources.dataset_spaces,
        ),
        methods=methods,
        size_limits=limits,
        datasets=datasets,
        variants=old.variants | new.variants,
        obstacles=new.obstacles
        + [
            c for c in old.obstacles if c.method not in new.methods or c.dataset not in new.datasets
        ],
        **{key: getattr(old, key) for key in old.model_fields_set & _KEPT},
        **old.ensembles,
    )


def _differences(old: Record, new: Record, begun: Cells) -> Iterator[str]:
    if old.search_version != new.search_version:
        yield "another release of cosgnn, with other search rules, made them"
    for key in ProtocolRecord.model_fields:
        hint = " (to add seeds, raise --repeats)" if key == "seed" else ""
        yield from _change(key, getattr(old.study, key), getattr(new.study, key), hint)
    for name in sorted(old.methods.keys() & new.methods.keys()):
        for dataset in ("", *(each for each in new.datasets if (name, each) in begun)):
            before, after = (record.methods[name].space_on(dataset) for record in (old, new))
            for axis in sorted(before.keys() | after.keys()):
                subject = f"in the space of {name}{dataset and f' on {dataset}'}, {axis}"
                yield from _change(subject, before.get(axis), after.get(axis))
    for name in sorted(old.variants.keys() & new.variants.keys()):
        yield from _change(f"the variant {name}", old.variants[name], new.variants[name])
    for name in sorted(old.datasets.keys() & new.datasets.keys()):
        was, now = old.datasets[name], new.datasets[name]
        for key in _DATA_KEYS:
            yield from _change(f"for {name}, {key}", was.settings.get(key), now.settings.get(key))
        epochs = old.budget(name)["epochs"], new.budget(name)["epochs"]
        yield from _change(f"for {name}, epochs", *epochs)
        if was.fingerprint != now.fingerprint:
            yield f"the graphs or labels of {name} have changed"
        if was.splits_fingerprint != now.splits_fingerprint:
            yield f"the splits of {name} have changed (they were {was.splits})"


def _change(subject: str, before: object, after: object, hint: str = "") -> Iterator[str]:
    if before != after:
        was, now = ("not set" if value is None else json.dumps(value) for value in (before, after))
        yield f"{subject} was {was} and is now {now}{hint}"
