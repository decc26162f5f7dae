"""Sweeps: search each method on each data set and fold, and keep every result in a run folder."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.api import sweep
    from bench.export.exporting import export_model
    from bench.export.loading import load_model
    from bench.methods import Method
    from bench.run.predictions import load_predictions
    from bench.run.result import SweepResult, load_run
    from bench.study.recommending import best_study
    from bench.tools.optuna_studies import export_searches, load_search
    from bench.tuning import local_ray, param_space, trainable

__all__ = [
    "Method",
    "SweepResult",
    "best_study",
    "export_model",
    "export_searches",
    "load_model",
    "load_predictions",
    "load_run",
    "load_search",
    "local_ray",
    "param_space",
    "sweep",
    "trainable",
]

# Imported on first use, so that the command line and the workers start quickly.
_MODULES = {
    "Method": "bench.methods",
    "SweepResult": "bench.run.result",
    "best_study": "bench.study.recommending",
    "export_model": "bench.export.exporting",
    "export_searches": "bench.tools.optuna_studies",
    "load_model": "bench.export.loading",
    "load_predictions": "bench.run.predictions",
    "load_run": "bench.run.result",
    "load_search": "bench.tools.optuna_studies",
    "local_ray": "bench.tuning",
    "param_space": "bench.tuning",
    "trainable": "bench.tuning",
    "sweep": "bench.api",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
