"""The versions and hardware behind a result."""

import ctypes
import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from cosgnn.cpus import usable_cores
from cosgnn.errors import InputError
from cosgnn.gpu.verdict import gpu_verdict

_PACKAGES = (
    *("cosgnn", "torch", "torch-geometric", "triton", "numpy", "numba", "llvmlite", "scipy"),
    *("scikit-learn", "rdkit", "networkx", "pandas", "pyarrow", "python-calamine", "ray", "optuna"),
    # Torch and PyG compute with these where they are installed.
    *("nvidia-cublas", "nvidia-cublas-cu12", "pyg-lib", "torch-scatter", "torch-sparse"),
)
"""All that can change a score. Their versions are read without importing them."""


def describe(gpus: bool = True) -> dict[str, Any]:
    """This machine's versions and hardware. It imports torch only where there is a GPU driver."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    hardware = {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": _processor(),
        "cores": usable_cores(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "gpus": _gpu_names() if gpus else [],
    }
    return {"versions": versions, "hardware": hardware}


def describe_worker(device: str) -> dict[str, Any]:
    """`describe`, and on a GPU the level at which this process uses it."""
    if device != "cuda" or not gpu_count():
        return describe(gpus=False)
    level, reason = gpu_verdict(0)
    return describe() | {"gpu_level": level.label, "gpu_reason": reason}


def gpu_count() -> int:
    """The GPUs that torch can use here."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_device(asked: str | None) -> str:
    """The kind of device that was asked for, or else a GPU if there is one."""
    if (device := asked and asked.lower()) not in (None, "cpu", "cuda"):
        raise InputError(f"--device must be cpu or cuda, got {asked!r}.")
    if device == "cuda" and not gpu_count():
        raise InputError("--device cuda was given, but torch finds no GPU. Use --device cpu.")
    return device or ("cuda" if gpu_count() else "cpu")


def _gpu_names() -> list[str]:
    if not (count := gpu_count()):
        return []
    import torch

    return [torch.cuda.get_device_name(index) for index in range(count)]


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
