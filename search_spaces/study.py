"""A study: what to compare, under which protocol and budget, and where to run it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cosgnn.errors import InputError, suggest
from search_spaces.documents import Section, as_section, find_document, read_document, shipped
from search_spaces.fields import (
    Amount,
    Columns,
    Duration,
    Lower,
    Methods,
    Seconds,
    Sources,
    SpaceSource,
    Text,
    Whole,
    split_names,
    stem,
)
from search_spaces.space import Value

SMALL = {"folds": 3, "trials": 1, "epochs": 3, "repeats": 1, "max_graphs": 90}
"""What `--small` sets, before the study's own `small:` section."""
FIT_TIMEOUT = 7200.0
"""Seconds. The longest steps of healthy fits, such as a large kernel matrix, take minutes."""


class DataSettings(BaseModel):
    """The keys that may differ between the data sets of a study."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    label_columns: Columns = ()
    positive_class: Text = None
    smiles_column: Text = None
    id_column: Text = None
    group_column: Text = None
    split_column: Text = None
    shift: Annotated[str | None, Lower] = None
    node_labels: Columns = ()
    node_attributes: Columns = ()
    edge_labels: Columns = ()
    edge_attributes: Columns = ()

    features: Annotated[Literal["labels", "attributes", "both"], Lower] = "both"
    edge_features: bool | None = None
    """Whether edge features are folded into the nodes'; by default for molecules, or if named."""
    remove_edges: float = Field(default=0, ge=0, le=1)
    max_graphs: Whole | None = Field(default=None, ge=10)
    """Use a stratified sample of about this many graphs."""
    metric: Annotated[str | None, Lower] = None
    """Selects epochs and configurations; by default the one that suits the task and the labels."""
    anomalous_class: Text = None
    pairs: Annotated[Literal["all", "consecutive", "classes"], Lower] = "all"
    """Which graphs a study of expressiveness compares."""


Trials = Annotated[Whole, Field(ge=1, le=100_000)]
Epochs = Annotated[Whole, Field(ge=1, le=1_000_000)]
_BUDGET = {"trials", "epochs"}
_NOT_DATA = {*_BUDGET, "space"}


class _DataEntry(DataSettings):
    """An entry of `per_dataset`."""

    trials: Trials | None = None
    epochs: Epochs | None = None
    space: SpaceSource = None


class Origin(BaseModel):
    """A data set on whose validation graphs a study's settings were chosen."""

    dataset: Text
    graphs: Text
    splits: Text
    """This and `graphs` are fingerprints."""


def _trackers(value: Any) -> Any:
    names = split_names(value) if isinstance(value, str) else value
    return tuple(dict.fromkeys(str(name).strip().lower() for name in names))


class Study(DataSettings):
    """Each field is a key of a study file and an argument of `sweep`; most are flags too."""

    description: str = ""
    measure: Annotated[Literal["scores", "timing", "expressiveness"], Lower] = "scores"
    task: Annotated[str, Lower] = "classification"
    methods: Methods
    """Names, paths and classes."""
    datasets: Sources
    """Names, paths and `InMemory` data sets."""
    per_dataset: dict[str, dict[str, Any]] = {}
    """`DataSettings`, trials, epochs and a space that replace the study's, by data set."""
    data_dir: Path | None = None
    splits: Path | None = None
    """A folder of published split files."""
    cliques: bool = True
    variants: Any = None
    vary: Any = None
    """See `search_spaces.variants` for both."""

    anomaly_validation: Annotated[Literal["labelled", "unlabelled"], Lower] = "labelled"
    folds: Whole = Field(default=10, ge=3)
    split_seed: Whole = Field(default=0, ge=0, lt=2**32)
    seed: Whole = Field(default=0, ge=0, lt=2**32)
    epochs: Epochs = 100
    space: SpaceSource = "default"
    sampler: Annotated[Literal["tpe", "random", "grid"], Lower] = "tpe"
    portfolio: list[dict[str, Value]] | None = None
    """What `tpe` tries after the first configuration; by default the run's, or the shipped one."""
    pruning: bool = True
    precision: Annotated[Literal["bf16", "tf32", "float32"] | None, Lower] = None
    """How far matrix products may be rounded; by default as in the run so far, or else "bf16"."""
    trials: Trials | None = None
    """Distinct configurations in each search; by default 8, or a whole grid."""
    repeats: Whole = Field(default=1, ge=1, le=1000)
    """Seeds on which each winner is scored, that of the search included."""

    chosen_on: list[Origin] = []
    """`cosgnn best` writes it, so that a rerun on the same graphs is marked as optimistic."""
    reference: str | None = None
    """The row of the report against which the others are tested."""
    embeddings: bool = False
    """Whether the report pictures the graph embeddings of the first fold's winners."""

    max_parameters: Amount | None = Field(default=None, ge=1)
    """The most trained values that a configuration's model may have."""
    track: Annotated[tuple[Literal["tensorboard", "mlflow"], ...], BeforeValidator(_trackers)] = ()
    """The tools that are told of each fit."""
    device: Annotated[Literal["cpu", "cuda"] | None, Lower] = None
    address: str | None = None
    serial: bool = False
    workers: Whole | None = Field(default=None, ge=1)
    cpus_per_bundle: float = Field(default=1, gt=0)
    gpus_per_bundle: float | None = Field(default=None, ge=0.01, le=1)
    time_limit: Seconds = Field(default=None, gt=0)
    fit_timeout: Annotated[float, Duration] = Field(default=FIT_TIMEOUT, gt=0, le=1e8)
    """How long a fit may go without finishing a batch or a stage."""

    def settings_of(self, source: object) -> DataSettings:
        """The settings of one of `datasets`."""
        own = {key: value for key, value in self._entry(source).items() if key not in _NOT_DATA}
        return DataSettings(**self.model_dump(include=set(DataSettings.model_fields)) | own)

    def budget_of(self, source: object) -> dict[str, int]:
        """The trials and epochs that one of `datasets` has in place of the study's."""
        return {key: n for key, n in self._entry(source).items() if key in _BUDGET and n}

    def space_of(self, source: object) -> Any:
        """The space that one of `datasets` lays over the study's, or None."""
        return self._entry(source).get("space")

    def _entry(self, source: object) -> dict[str, Any]:
        alike = (own for name, own in self.per_dataset.items() if stem(name) == stem(source))
        return self.per_dataset.get(str(source)) or next(alike, {})


def load_study(
    source: str | Path | Mapping[str, Any] | None = None, small: bool = False, **overrides: Any
) -> Study:
    """Read a shipped study, a YAML file or a mapping; overrides that are not None replace keys.

    Args:
        small: Cut the budget and the data sets down, to try the study in seconds.
    """
    section, folder = Section(), None
    if isinstance(source, Mapping):
        for key, value in source.items():
            section.add(key, value, str(key))
    elif source is not None:
        path = find_document(source, "studies", "study")
        section, folder = read_document(path), path.parent
    cut = as_section(section.pop("small", None) or {}, section.places.get("small", ""))
    if folder:
        _anchor_paths(section, folder)
        _anchor_paths(cut, folder)
    overrides = {key: value for key, value in overrides.items() if value is not None}
    as_flags = "per_dataset" not in overrides
    if small:
        serial = not (overrides.get("address") or section.get("address"))
        overrides = SMALL | {"serial": serial} | cut | overrides
    for key, value in overrides.items():
        section[key], section.places[key] = value, f"--{key.replace('_', '-')}"
    per_dataset = as_section(
        section.pop("per_dataset", None) or {}, section.places.get("per_dataset", "")
    )
    study = validated(Study, section)
    beaten = set(overrides) if as_flags else set()
    update: dict[str, Any] = {
        "per_dataset": _per_dataset(per_dataset, study, beaten, folder or Path())
    }
    fewer_rows = overrides.keys() & {"methods", "variants", "vary"} and "reference" not in overrides
    if fewer_rows and study.reference and not _may_have_row(study, overrides):
        update["reference"] = None
    return study.model_copy(update=update)


def validated[Keys: BaseModel](keys: type[Keys], section: Section) -> Keys:
    """Build the model `keys` from a section. An error names the place of the key at fault."""
    for key in section:
        if key not in keys.model_fields:
            hint = suggest(key, keys.model_fields)
            raise InputError(f"{section.places[key]}: unknown key {key!r}. {hint}")
    try:
        return keys(**{key: value for key, value in section.items() if value is not None})
    except ValidationError as error:
        raise InputError(_explain(error, section)) from None


def shipped_studies() -> dict[str, str]:
    """Return the description of each shipped study, by its name."""
    return {name: load_study(name).description for name in shipped("studies")}


def is_path(name: str) -> bool:
    """Whether a method or data set is given by its files, and not by a name to look up."""
    return "/" in name or ".py:" in name or name.lower().endswith(".zip")


def _may_have_row(study: Study, overrides: Mapping[str, Any]) -> bool:
    method, _, variant = str(study.reference).partition(" (")
    changed = [overrides[key] for key in ("variants", "vary") if key in overrides]
    return method in study.methods and not (changed if variant else any(changed))


def _per_dataset(
    entries: Section, study: Study, beaten: set[str], folder: Path
) -> dict[str, dict[str, Any]]:
    """Check each data set's entry, and drop the keys that a flag sets for all data sets."""
    named = {stem(source): str(source) for source in study.datasets}
    checked = {}
    for key, entry in entries.items():
        name, place = entries.spellings[key], entries.places[key]
        if stem(name) not in named and "datasets" not in beaten:
            hint = suggest(name, named.values())
            raise InputError(f"{place}: {name!r} is not among the study's data sets. {hint}")
        own = as_section(entry or {}, place)
        checked[name] = validated(_DataEntry, own).model_dump(include=set(own) - beaten)
        if (space := own.get("space")) is not None and "space" not in beaten:
            is_file = not isinstance(space, Mapping) and str(space).lower() not in shipped("spaces")
            found = find_document(space, "spaces", "space", folder) if is_file else space
            # As a section, it keeps the lines that messages name.
            checked[name]["space"] = (
                as_section(found, place) if isinstance(found, Mapping) else found
            )
    return checked


def _anchor_paths(section: Section, folder: Path) -> None:
    """Make the paths in a study file relative to that file's folder."""

    def anchored(name: str) -> str:
        beside = "." in name and (folder / name).is_file()
        return str(folder / Path(name).expanduser()) if is_path(name) or beside else name

    for key in ("data_dir", "splits"):
        if isinstance(section.get(key), str):
            section[key] = folder / Path(section[key]).expanduser()
    space = section.get("space")
    if isinstance(space, str) and space.lower() not in shipped("spaces"):
        section["space"] = find_document(space, "spaces", "space", folder)
    for key in ("methods", "datasets"):
        value = section.get(key)
        names = split_names(value) if isinstance(value, str) else value
        if isinstance(names, list):
            section[key] = [anchored(name) if isinstance(name, str) else name for name in names]


def _explain(error: ValidationError, section: Section) -> str:
    problem = error.errors()[0]
    key = str(problem["loc"][0])
    if problem["type"] in ("missing", "too_short"):
        return (
            f"The study names no {key}. Pass --{key} a,b or give `{key}:` in a study file; "
            f"`cosgnn list {key}` shows the choices."
        )
    rule = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    given = problem["input"]
    shown = repr(given) if isinstance(given, str | int | float) else f"a {type(given).__name__}"
    return f"{section.places[key]}: {key} {rule}, got {shown}."
