import os
import shutil
import warnings
from functools import partial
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
        cache = tmp_path_factory.mktemp("cache")
        # Test processes share the verdict on a real GPU, which takes a while to reach.
        if shutil.which("nvidia-smi"):
            (verdicts := tmp_path_factory.getbasetemp().parent / "gpu").mkdir(exist_ok=True)
            (cache / "gpu").symlink_to(verdicts)
        patch.delenv("RAY_ADDRESS", raising=False)  # A sweep would join that cluster.
        patch.setenv("COSGNN_CACHE", str(cache))
        patch.setenv("COSGNN_TU_URL", tmp_path_factory.mktemp("no_downloads").as_uri())
        patch.setenv("COSGNN_MIRROR", os.environ["COSGNN_TU_URL"])
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("COSGNN_DATA"):
        pytest.skip("set COSGNN_DATA to a folder of real data sets")
    return Path(os.environ["COSGNN_DATA"])


@pytest.fixture(params=["numba", "triton", "plain"])
def device(request, monkeypatch):
    """Each set of kernels. Without a GPU, Triton's interpreter runs the CUDA ones on the CPU."""
    import torch

    from cosgnn.gpu.levels import Level
    from cosgnn.gpu.verdict import SlowerPathWarning, gpu_level, limited_to
    from cosgnn.ops import backend

    if request.param == "numba":
        yield torch.device("cpu")
    elif torch.cuda.is_available():
        level = Level.KERNELS if request.param == "triton" else Level.PLAIN
        with warnings.catch_warnings(action="error", category=SlowerPathWarning), limited_to(level):
            assert gpu_level(0) == level
            yield torch.device("cuda")
    else:
        if request.param == "triton":
            if "TRITON_INTERPRET" not in os.environ:
                pytest.skip("the GPU is not usable from torch")
            pytest.importorskip("triton", minversion="3.9")
        name = "cuda" if request.param == "triton" else "plain"
        monkeypatch.setitem(backend._LAUNCHERS, "cpu", partial(backend._run, name))
        yield torch.device("cpu")
