"""Reading a study's sources, side by side and each by the rules that its run began with."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from multiprocessing.pool import ThreadPool
from typing import Any

from bench.environment import usable_cores
from cosgnn.data.dataset import Dataset
from cosgnn.data.options import DATA_VERSION, DataOptions
from cosgnn.data.sources.no_effect import ineffective, no_effect_error
from cosgnn.errors import InputError
from cosgnn.text import plain_name
from search_spaces.fields import InMemory
from search_spaces.study import DataSettings, Study
from search_spaces.variants import Variant

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is, and how much there is."""
Recorded = Mapping[str, Mapping[str, Any]]
"""What a run's record says of its data sets, by name."""


def data_options(settings: DataSettings, **others: Any) -> DataOptions:
    """The part of the settings that says how to read a source."""
    names = {option.name for option in fields(DataOptions)}
    return DataOptions(**settings.model_dump(include=names) | others)


def is_regression_benchmark(source: Any) -> bool:
    from cosgnn.data.sources.catalogue import NAMED_DATASETS

    known = NAMED_DATASETS.get(plain_name(source)) if isinstance(source, str) else None
    return bool(known and known.regression)


def read_source(source: Any, study: Study, progress: Progress, **others: Any) -> Dataset:
    """`others` are further `DataOptions`. A note names each setting that has no effect on it."""
    from cosgnn.data.loading import read_dataset

    settings = study.settings_of(source)
    options = data_options(settings, **others)
    if isinstance(source, InMemory):
        dataset = replace(read_dataset(source.graphs, None, None, options), name=source.name)
    else:
        dataset = read_dataset(
            source, study.data_dir, lambda *done: progress(f"Reading {source}", *done), options
        )
    notes = (
        f"{name} has no effect on it: {reason}."
        for name, reason in _ineffective(dataset, settings, options.version).items()
    )
    return replace(dataset, notes=(*dataset.notes, *notes))


def read_as_recorded(read: Callable[[int], Dataset], recorded: Recorded) -> tuple[Dataset, int]:
    """The data set, and the version of its rules. Only reading it shows which set a source is."""
    for version in {about["version"] for about in recorded.values()} - {DATA_VERSION}:
        with suppress(InputError):
            dataset = read(version)
            if recorded.get(dataset.name, {}).get("version") == version:
                return dataset, version
    return read(DATA_VERSION), DATA_VERSION


def refuse_ineffective(
    study: Study, datasets: Sequence[Dataset], recorded: Recorded, variants: Sequence[Variant] = ()
) -> None:
    """Refuse a setting that changes nothing in any data set, of this study or of its run so far."""
    useful = {name for about in recorded.values() for name in about["settings"]}
    errors: dict[str, InputError] = {}
    for source, dataset in zip(study.datasets, datasets, strict=True):
        settings = study.settings_of(source)
        if any(variant.data.get("edge_features") for variant in variants):
            settings = settings.model_copy(update={"edge_features": True})
        idle = _ineffective(dataset, settings, DATA_VERSION)
        useful |= {name for name, value in settings if value and name not in idle}
        errors |= {name: no_effect_error(name, dataset.name, why) for name, why in idle.items()}
    for name in sorted(errors.keys() - useful):
        raise errors[name]


def _ineffective(dataset: Dataset, settings: DataSettings, version: int) -> dict[str, str]:
    found = ineffective(dataset, data_options(settings, version=version))
    graphs = dataset.graphs
    if settings.edge_features and not graphs.edge_labels.shape[1] + graphs.edge_attributes.shape[1]:
        found["edge_features"] = "its edges have no features, or none that were named"
    return found


def load_all[Loaded](study: Study, load: Callable[[Any], Loaded]) -> list[Loaded]:
    """Load side by side. One message names every data set that cannot be had."""
    from cosgnn.data.loading import available_datasets

    def attempt(source: Any) -> Any:
        try:
            return load(source)
        except InputError as error:
            return error

    sources, found = study.datasets, dict[Any, Any]()
    local = {name.lower() for name in available_datasets(study.data_dir)} if sources[1:] else set()
    with ThreadPool(min(len(sources), usable_cores(), 8)) as pool:
        # What may be missing goes first, so that its message does not wait for the rest.
        for at_hand in (False, True):
            turn = [source for source in sources if (str(source).lower() in local) == at_hand]
            found |= dict(zip(turn, pool.imap(attempt, turn), strict=True))
            if errors := {
                s: str(item) for s, item in found.items() if isinstance(item, InputError)
            }:
                break
    if not errors:
        return [found[source] for source in sources]
    message = "\n".join(dict.fromkeys(errors.values()))
    others = [source for source in sources if source not in errors]
    if others and all(isinstance(source, str) for source in sources):
        message += f" To run on the others alone, pass --datasets {','.join(others)}"
    raise InputError(message)
