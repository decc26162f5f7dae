"""From an exported model's folder to a predictor."""

from collections.abc import Sequence
from pathlib import Path

from bench.custom.snapshots import path_of
from bench.export import files
from bench.export.averaging import AveragedModel
from bench.export.description import Description
from bench.export.predictor import Predictor
from bench.methods import METHODS, Method, find_method
from cosgnn.errors import InputError

Code = str | type
"""An own model's class, or its place as "file.py:Name"."""


def load_model(
    folder: str | Path,
    model: Code | Sequence[Code] | None = None,
    *,
    device: str = "cpu",
    allow_edits: bool = False,
) -> Predictor:
    """Open an exported model. Nothing in the folder is run, and nothing that it names is imported.

    Args:
        folder: The `out` folder of an export.
        model: For an own model, its class or "file.py:Name"; a list if an ensemble holds several.
        device: "cpu" or "cuda".
        allow_edits: Use an own model although its code has changed since the export.

    Example:
        >>> model = bench.load_model("models/first")
        >>> list(model.predict("demo-cycles").columns)
        ['row', 'prediction', 'p(3-4)', 'p(5-6)', 'spread', 'skipped']
    """
    if device not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu or cuda, got {device!r}.")
    description, weights = files.read_model(Path(folder).expanduser())
    given = [model] if isinstance(model, Code) else list(model or ())
    paths = [path_of(code) for code in given]
    methods = _shipped(folder, description) | _own(folder, description, paths, allow_edits)
    try:
        models = files.restore_models(description, weights, methods, device)
    except InputError:
        raise
    except (RuntimeError, TypeError, LookupError, ValueError) as error:
        names = ", ".join(method.name for method in methods.values())
        raise InputError(f"The weights in {folder} do not fit {names}: {error}") from error
    outputs = description.scorer.outputs
    return Predictor(description, AveragedModel(description.members, models, outputs, device))


def _shipped(folder: str | Path, description: Description) -> dict[str, Method]:
    names = dict.fromkeys(member.method for member in description.members if not member.code)
    for name in names:
        if name not in METHODS:
            raise InputError(f"{folder} needs {name!r}, which this cosgnn lacks. Upgrade cosgnn.")
    return {name: METHODS[name] for name in names}


def _own(
    folder: str | Path, description: Description, paths: list[str], allow_edits: bool
) -> dict[str, Method]:
    codes = {member.method: member.code for member in description.members if member.code}
    if paths and not codes:
        raise InputError(
            f"{folder} holds the shipped method {description.method}. Leave --model out."
        )
    named, found = {path: find_method(path, codes) for path in paths}, {}
    for name, code in codes.items():
        # A class that has been renamed can be told only if there is no other.
        alike = [
            path for path in paths if named[path].name == name or len(codes) == len(paths) == 1
        ]
        if not alike:
            raise InputError(
                f"{folder} holds the weights of an own model, {name}, and never its code. "
                "Name that again: --model FILE.py:Class."
            )
        found[name] = named[alike[0]]
        if not allow_edits and found[name].fingerprint != code:
            raise InputError(
                f"{alike[0]} is not the code that {name} was trained with. Give that version, or "
                "pass --allow-edits if this one computes the same."
            )
    return found
