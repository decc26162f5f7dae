"""How long an epoch would take at the device's best matrix-multiply rate, or its copy rate."""

import time
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import torch

from cosgnn.ops import backend
from cosgnn.training.engine import Engine
from cosgnn.training.settings import fit_settings
from cosgnn.training.spec import FitSpec


def floor_seconds(engine: Engine, spec: FitSpec) -> dict[str, float]:
    """Count one epoch's arithmetic, and the matrices that its kernels read and write."""
    kernels = backend._load(engine.device.type)
    work = SimpleNamespace(operations=0, traffic=0)

    def counted(name: str) -> Callable:
        def launch(*arguments: object) -> None:
            matrices = [a for a in arguments if isinstance(a, torch.Tensor) and a.dim() > 1]
            work.traffic += sum(matrix.nbytes for matrix in matrices)
            if name.startswith("linear"):
                weight = next(matrix for matrix in matrices if matrix.dim() == 3)
                work.operations += 2 * len(matrices[0]) * weight.numel()
            getattr(kernels, name)(*arguments)

        return launch

    counting = SimpleNamespace(**{name: counted(name) for name in kernels.__all__})
    with fit_settings(engine.device, tf32=True), patch.object(engine, "capture", False):
        trainer = engine.trainer(spec)
        with patch.object(backend, "_load", lambda device_type: counting), trainer.lane.active():
            trainer.set_labels(spec.split.train, engine.labels[spec.split.train])
            list(trainer.train(spec.split.train))
            list(trainer.predict(spec.split.validation["validation"]))
        trainer.lane.drain()
        multiply_rate, copy_rate = _rates(engine.device)
    return {
        "its matrix-multiply floor": work.operations / multiply_rate,
        "its memory-traffic floor": work.traffic / copy_rate,
    }


@cache
def _rates(device: torch.device) -> tuple[float, float]:
    """Operations a second in a large product, and bytes a second in a copy of batch size."""
    side, copied = (1024, 2**20) if device.type == "cpu" else (8192, 2**27)
    a, b = torch.ones(2, side, side, device=device)
    out = torch.empty_like(a)
    source, target = torch.ones(2, copied, device=device)
    multiply = _fastest(lambda: backend.kernels(a).linear(a, b[None], False, out), out)
    return 2 * side**3 / multiply, 2 * source.nbytes / _fastest(
        lambda: target.copy_(source), target
    )


def _fastest(action: Callable[[], object], result: torch.Tensor) -> float:
    times = []
    for _ in range(20):
        started = time.perf_counter()
        action()
        result.view(-1)[0].item()
        times.append(time.perf_counter() - started)
    return min(times)
