"""Methods that train nothing, so that thousands of fits, and their faults, cost little.

A fit's result is a function of its configuration, fold and seed. Environment variables:
TOY_LOG names a file that gets a line as each fit starts; TOY_SECONDS is how long a fit takes;
with TOY_MENDED set, the configurations that name a `fault` work like the others;
TOY_BROKEN_LEVEL is the level from which alpha's fits fault on a GPU. If it is "streams", any fit
faults that shares its worker. TOY_MISHAPS names a folder: a fit that finds a file there takes it
away, and has the fault of the machine that it names; one that ends in ".lasting" stays.
"""

import errno
import json
import os
import signal
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.execution.worker import WorkerBroken
from bench.methods import Method
from cosgnn.gpu.levels import Level
from cosgnn.training.spec import FitResult, Selection

_HELD = []


def _breaks_gpu(fit, mates):
    level = Level[os.environ.get("TOY_BROKEN_LEVEL", "cpu").upper()]
    if level == Level.STREAMS:
        return fit.gpu_level == level and mates > 1
    return fit.search.method == "alpha" and Level.CPU < level <= fit.gpu_level


MISHAPS = {
    "disk": OSError(errno.ENOSPC, "No space left on device"),
    "network": ConnectionResetError(errno.ECONNRESET, "Connection reset by peer"),
    "package": ModuleNotFoundError("No module named 'late'"),
    "save": RuntimeError("PytorchStreamWriter failed writing file data/0: file write failed"),
}


def meet_mishap():
    folder = os.environ.get("TOY_MISHAPS")
    for file in sorted(Path(folder).iterdir()) if folder else ():
        with suppress(FileNotFoundError):  # Another worker may have taken it.
            if file.suffix != ".lasting":
                file.unlink()
            if file.stem == "stall":
                time.sleep(600)
            raise MISHAPS[file.stem]


class ToyTrainer:
    def __init__(self, data, setup):
        self.data, self.setup = data, setup

    @staticmethod
    def check(method, space):
        pass

    def run(self, fits):
        for fit in fits:
            self.log(fit, len(fits))
            time.sleep(float(os.environ.get("TOY_SECONDS", "0")))
            meet_mishap()
            fault = None if os.environ.get("TOY_MENDED") else fit.config.get("fault")
            if fault == "raise" or (fault == "crowded" and len(fits) > 1):
                raise ZeroDivisionError("the toy [b]broke")
            if fault == "memory":
                raise MemoryError("the toy is too large")
            if self.setup.device == "cuda" and _breaks_gpu(fit, len(fits)):
                raise WorkerBroken("CUDA error: an illegal memory access was encountered")
            if fault == "grow" and not _HELD:
                _HELD.append(np.ones(50_000_000))
                time.sleep(1.2)
            if fault == "exit":
                sys.exit(0)
            if fault == "hang":
                time.sleep(600)
            if fault == "segfault":
                os.kill(os.getpid(), signal.SIGSEGV)
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if fault == "diverge" or (fault == "unlucky" and fit.repeat):
                yield FitResult(key=fit.key, status="diverged", reason="the loss is NaN")
            else:
                yield self.train(fit)

    def log(self, fit, mates):
        if path := os.environ.get("TOY_LOG"):
            line = {
                "key": fit.key,
                "dataset": fit.search.dataset,
                "fault": fit.config.get("fault"),
                "bundle": mates,
                "pid": os.getpid(),
                "parent": os.getppid(),
                "node": os.environ.get("RAY_RAYLET_PID"),
                "device": self.setup.device,
                "level": fit.gpu_level.label,
                "share": self.setup.memory_share,
                "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
            }
            with Path(path).open("a") as file:
                file.write(json.dumps(line) + "\n")

    def train(self, fit):
        text = json.dumps([fit.search.method, fit.search.fold, fit.config], sort_keys=True)
        rng = np.random.default_rng([zlib.crc32(text.encode()), fit.seed])
        miss = abs(fit.config.get("x", 0) - 3) + abs(fit.config.get("y", 0) - 5)
        ceiling = 0.95 - 0.03 * miss + 0.02 * rng.random()
        scores, status = [], "done"
        for epoch in range(1, self.setup.epochs + 1):
            scores.append(round(ceiling * epoch / (epoch + 1), 2))
            if scores[-1] < fit.prune_below.get(epoch, 0):
                status = "pruned"
                break
        split, loss = self.data.splits[fit.search.fold], rng.random()
        classes = np.ones(len(self.data.dataset.classes))
        probabilities = {
            name: rng.dirichlet(classes, len(graphs)).astype(np.float32)
            for name, graphs in {**split.validation, **split.test}.items()
        }
        first, *others = split.validation
        best = Selection(epoch=epoch, score=scores[-1], loss=loss, probabilities=probabilities)
        return FitResult(
            key=fit.key,
            status=status,
            selections={first: best} | {name: replace(best, score=rng.random()) for name in others},
            curves={f"{first}_score": scores, f"{first}_loss": [loss] * epoch},
            train_seconds=0.01,
        )


class CpuTrainer(ToyTrainer):
    uses_gpu = False


plain = Method(name="plain", trainer=f"{__name__}:CpuTrainer")
alpha = Method(name="alpha", trainer=f"{__name__}:ToyTrainer")
beta = Method(name="beta", trainer=f"{__name__}:ToyTrainer")
picky = Method(name="picky", trainer=f"{__name__}:ToyTrainer", obstacle=f"{__name__}:two_classes")


def two_classes(dataset):
    return "it takes two classes" if len(dataset.classes) > 2 else None
