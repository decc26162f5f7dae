import pytest


@pytest.fixture(autouse=True)
def _offline(tmp_path, monkeypatch):
    monkeypatch.setenv("COSGNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("COSGNN_TU_URL", (tmp_path / "no-server").as_uri())
