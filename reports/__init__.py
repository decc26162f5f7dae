"""Leaderboards from run folders, timing results and published numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosgnn.errors import InputError

if TYPE_CHECKING:
    from reports.building import build
    from reports.result import Report

__all__ = ["InputError", "Report", "build"]

_MODULES = {"Report": "result", "build": "building"}


def __getattr__(name: str) -> Any:
    # pandas and SciPy take a second to import, which `cosgnn --help` should not pay.
    if name not in _MODULES:
        raise AttributeError(f"module 'reports' has no attribute {name!r}")
    return getattr(import_module(f"reports.{_MODULES[name]}"), name)
