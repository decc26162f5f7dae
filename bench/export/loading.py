"""From an exported model's folder to a predictor."""

from pathlib import Path

from bench.custom.loading import method_fingerprint
from bench.export import files
from bench.export.ensemble import Ensemble
from bench.export.predictor import Predictor
from bench.methods import METHODS, Method, find_method
from cosgnn.errors import InputError
from cosgnn.training.building import find_network


def load_model(
    folder: str | Path,
    model: str | type | None = None,
    *,
    device: str = "cpu",
    allow_edits: bool = False,
) -> Predictor:
    """Open an exported model. Nothing in the folder is run, and nothing that it names is imported.

    Args:
        model: For an own model, its class or "file.py:Name".
        allow_edits: Use an own model although its code has changed since the export.
    """
    description, weights = files.read_model(Path(folder).expanduser())
    name = description.method
    if not description.code:
        if name not in METHODS or METHODS[name].trainer != Method.trainer:
            raise InputError(f"{folder} needs {name!r}, which this cosgnn lacks. Upgrade cosgnn.")
        if model is not None:
            raise InputError(f"{folder} holds the shipped method {name}. Leave --model out.")
        method = METHODS[name]
    elif model is None:
        raise InputError(
            f"{folder} holds the weights of an own model, {name}, and never its code. "
            "Name that again: --model FILE.py:Class."
        )
    else:
        path = model if isinstance(model, str) else f"{model.__module__}:{model.__qualname__}"
        method = find_method(path)
        if not allow_edits and method_fingerprint(method) != description.code:
            raise InputError(
                f"{path} is not the code that {name} was trained with. Give that version, or pass "
                "--allow-edits if this one computes the same."
            )
    try:
        models = files.restore_models(description, weights, find_network(method.network))
    except (RuntimeError, TypeError, LookupError) as error:
        raise InputError(f"The weights in {folder} do not fit {method.name}: {error}") from error
    return Predictor(description, Ensemble(description.members, models, device))
