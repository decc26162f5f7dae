"""From a run's record back to its study and its data."""

from pathlib import Path
from typing import Any

from bench.data.reading import Progress
from bench.data.training_data import TrainingData, read_labelled, training_data_of, with_structure
from bench.run.record import ProtocolRecord, Record
from cosgnn.errors import InputError
from search_spaces.fields import InMemory
from search_spaces.study import DataSettings, load_study
from search_spaces.variants import variants_of


def recorded_study(record: Record) -> dict[str, Any]:
    """The keys of a study that goes on with the whole run, but for its data sets in memory."""
    sources = record.sources
    datasets = {name: source for name, source in sources.datasets.items() if source}
    variants = {}
    for name, settings in record.variants.items():
        owners = [owner for owner, method in record.methods.items() if name in method.variants]
        some = {"methods": [sources.methods[owner] for owner in owners]}
        variants[name] = settings | (some if len(owners) < len(record.methods) else {})
    return {
        **record.study.model_dump(),
        "metric": None,
        **sources.settings,
        **sources.model_dump(include={"data_dir", "splits", "space"}),
        "methods": [*sources.methods.values(), *record.ensembles],
        "datasets": list(datasets.values()),
        "per_dataset": {source: _settings(record, name) for name, source in datasets.items()},
        "variants": variants,
    }


def training_data(
    record: Record,
    dataset: str,
    variant: str = "",
    *,
    source: Any = None,
    data_dir: str | Path | None = None,
    structure: bool = False,
    progress: Progress = lambda *_: None,
) -> TrainingData:
    """A data set exactly as the run's fits of this variant saw it.

    Args:
        source: A path or an object to read in place of the recorded source.
        structure: Whether to add the statistics.
    """
    about, sources = record.datasets[dataset], record.sources
    if source is None and not (source := sources.datasets[dataset]):
        raise InputError(f"{dataset} was given in memory. Pass the same graphs again.")
    study = load_study(
        record.study.model_dump(include=set(ProtocolRecord.model_fields)) | about.settings,
        methods=record.study.methods,
        datasets=[source if isinstance(source, str | Path) else InMemory(dataset, source)],
        data_dir=data_dir or sources.data_dir,
        splits=sources.splits if about.splits == "published" else None,
        variants={variant: record.variants.get(variant)},
    )
    (given,), version = study.datasets, about.version
    read = read_labelled(given, study, progress, version)
    data = training_data_of(read, given, study, variants_of(study), version)
    now = data.describe()
    for key, what in (("fingerprint", "graphs or labels"), ("splits_fingerprint", "splits")):
        if now[key] != getattr(about, key):
            raise InputError(
                f"The {what} of {dataset} have changed since the run. Give the data that it used."
            )
    data = data.as_recorded(about.stored()).form(variant)
    return with_structure(data, study.cliques, progress) if structure else data


def _settings(record: Record, dataset: str) -> dict[str, Any]:
    """Its own, with the defaults spelt out where a later command changed the study's."""
    defaults = DataSettings().model_dump(include=set(record.sources.settings))
    about = record.datasets[dataset]
    space = {"space": own} if (own := record.sources.dataset_spaces.get(dataset)) else {}
    return defaults | about.settings | about.budget | space
