import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Triton reads this when it is imported, which torch may do at any time.
if not shutil.which("nvidia-smi"):
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COSGNN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("COSGNN_TU_URL", tmp_path_factory.mktemp("no_downloads").as_uri())
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COSGNN_DATA"):
        pytest.skip("set COSGNN_DATA to a folder of real data sets")
    return Path(os.environ["COSGNN_DATA"])


@pytest.fixture(params=["numba", "triton"])
def device(request, monkeypatch):
    """Each set of kernels. Without a GPU, Triton's interpreter runs the CUDA ones on the CPU."""
    import torch

    if request.param == "numba":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if "TRITON_INTERPRET" not in os.environ:
        pytest.skip("the GPU is not usable from torch")
    pytest.importorskip("triton", minversion="3.9")
    from cosgnn.ops import backend, cuda

    monkeypatch.setattr(backend, "_load", lambda device_type: cuda)
    return torch.device("cpu")
