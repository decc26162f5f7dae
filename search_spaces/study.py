"""A study: what to compare, under which protocol and budget, and where to run it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from search_spaces.documents import Section, find_document, read_document, shipped
from search_spaces.errors import InputError, suggest

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def _names(value: Any) -> Any:
    """A list, or names separated by commas, without blanks and repeats."""
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        items = [items]
    if not all(isinstance(item, str | int | Path | None) for item in items):
        raise ValueError("should be a list of names")
    names = (str(item).strip() for item in items if item is not None)
    return list(dict.fromkeys(filter(None, names)))


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _duration(value: Any) -> Any:
    """Seconds, from a number, from "1h30m", or from Slurm's "[[D-]HH:]MM:SS"."""
    if not isinstance(value, str):
        return value
    text = _lower(value)
    if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        parts = zip(clock.groups("0"), _SECONDS.values(), strict=True)
        return sum(int(amount) * seconds for amount, seconds in parts)
    if re.fullmatch(f"({_AMOUNT})+", text):
        return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    raise ValueError("should be a duration such as 90s, 30m, 1h30m or 12:00:00")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _space(value: Any) -> Any:
    if not isinstance(value, str | Path | Mapping):
        raise ValueError("should be a shipped space's name, a file, or `setting: values` lines")
    return value


Lower = BeforeValidator(_lower)
Names = Annotated[list[str], BeforeValidator(_names), Field(min_length=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]


class Study(BaseModel):
    """Each field is a key of a study file, a flag of `cosgnn sweep` and an argument of `sweep`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    description: str = ""
    task: Annotated[str, Lower] = "classification"
    methods: Names
    datasets: Names
    data_dir: Path | None = None
    splits: Path | None = None
    """A folder of published split files."""
    features: Annotated[Literal["labels", "attributes", "both"], Lower] = "both"
    cliques: bool = True

    metric: Annotated[str | None, Lower] = None
    """Selects epochs and configurations; by default the task's first."""
    folds: Whole = Field(default=10, ge=3)
    split_seed: Whole = Field(default=0, ge=0, lt=2**32)
    seed: Whole = Field(default=0, ge=0, lt=2**32)
    epochs: Whole = Field(default=100, ge=1, le=1_000_000)
    space: Annotated[Any, BeforeValidator(_space)] = "default"
    sampler: Annotated[Literal["tpe", "random", "grid"], Lower] = "tpe"
    pruning: bool = True
    trials: Whole | None = Field(default=None, ge=1, le=100_000)
    """Distinct configurations in each search; by default 8, or a whole grid."""
    repeats: Whole = Field(default=1, ge=1, le=1000)
    """Seeds on which each winner is scored, that of the search included."""

    device: Annotated[Literal["cpu", "cuda"] | None, Lower] = None
    address: str | None = None
    serial: bool = False
    workers: Whole | None = Field(default=None, ge=1)
    cpus_per_bundle: float = Field(default=1, gt=0)
    gpus_per_bundle: float | None = Field(default=None, ge=0.01, le=1)
    time_limit: Annotated[float | None, BeforeValidator(_duration)] = Field(default=None, gt=0)


def load_study(source: str | Path | Mapping[str, Any] | None = None, **overrides: Any) -> Study:
    """Read a shipped study, a YAML file or a mapping; overrides that are not None replace keys."""
    section = Section()
    if isinstance(source, Mapping):
        for key, value in source.items():
            section.add(key, value, str(key))
    elif source is not None:
        path = find_document(source, "studies", "study")
        section = read_document(path)
        _anchor_paths(section, path.parent)
    for key, value in overrides.items():
        if value is not None:
            section[key], section.places[key] = value, f"--{key.replace('_', '-')}"
    for key in section:
        if key not in Study.model_fields:
            hint = suggest(key, Study.model_fields)
            raise InputError(f"{section.places[key]}: unknown key {key!r}. {hint}")
    try:
        return Study(**{key: value for key, value in section.items() if value is not None})
    except ValidationError as error:
        raise InputError(_explain(error, section)) from None


def shipped_studies() -> dict[str, str]:
    """Descriptions, by name."""
    return {name: load_study(name).description for name in shipped("studies")}


def is_path(name: str) -> bool:
    """Whether a method or data set is given by its files, and not by a name to look up."""
    return "/" in name or ".py:" in name or name.lower().endswith(".zip")


def _anchor_paths(section: Section, folder: Path) -> None:
    """Paths in a file start from that file's folder."""

    def anchored(name: str) -> str:
        return str(folder / Path(name).expanduser()) if is_path(name) else name

    for key in ("data_dir", "splits"):
        if isinstance(section.get(key), str):
            section[key] = folder / Path(section[key]).expanduser()
    space = section.get("space")
    if isinstance(space, str) and space.lower() not in shipped("spaces"):
        section["space"] = find_document(space, "spaces", "space", folder)
    for key in ("methods", "datasets"):
        value = section.get(key)
        names = _names(value) if isinstance(value, str) else value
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
