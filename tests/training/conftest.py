import pytest
import torch

from tests.training.simulated_gpu import simulate_gpu


@pytest.fixture
def gpu(monkeypatch):
    """The name of a device that captures steps and runs fits at once: real if there is one."""
    if torch.cuda.is_available():
        return "cuda"
    simulate_gpu(monkeypatch)
    return "cpu"
