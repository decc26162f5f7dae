import pytest

from tests.bench.conftest import cli, log, spawn

__all__ = ["cli", "log", "spawn"]


@pytest.fixture(autouse=True)
def _no_tracking_server(monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
