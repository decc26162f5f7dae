import sys

import pytest

from tests.bench.conftest import cli

__all__ = ["cli"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's working folder. What is imported from it is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
