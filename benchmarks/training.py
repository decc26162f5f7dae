"""An epoch with validation, at default settings: the engine against the faster PyG loop."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from statistics import median
from threading import Barrier

from bench.peer.race import FOLDS, Race
from benchmarks.cases import HELD_OUT, TUNED, Case
from benchmarks.table import Row

EPOCHS = 100
"""The default. Long cases run fewer, over which our fixed costs weigh more."""
ROUNDS = 3
CPU_SECONDS, GPU_SECONDS, PEER_SECONDS = 1.5, 3.0, 0.7
"""Roughly how long each timing may take."""


def measure(data_dir: Path, quick: bool, cases: Sequence[Case] = ()) -> Iterator[Row]:
    """One fit on one thread, which shares nothing with other fits. The sides take turns."""
    for case in cases or (TUNED[::3] if quick else TUNED + HELD_OUT):
        race = case.race(data_dir, "cpu")
        race.ours(1, 1)
        epochs, loop = _epochs(CPU_SECONDS, race.ours(1, 3), 5), race.faster_loop()
        peer_epochs = _epochs(PEER_SECONDS, race.theirs(loop, 1), 1)
        rounds = [(race.ours(1, epochs), race.theirs(loop, peer_epochs)) for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        yield Row("CPU training", "the PyG loop", _label(case, loop.sparse, epochs), ours, theirs)


def measure_gpu(data_dir: Path, quick: bool, cases: Sequence[Case] = ()) -> Iterator[Row]:
    """All ten folds: ours at once, and PyG's one after another or in a process each."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(FOLDS, context) as pool:
        barrier = manager.Barrier(FOLDS, timeout=600)
        for case in cases or (TUNED[::3] if quick else TUNED + HELD_OUT):
            race = case.race(data_dir, "cuda")
            race.ours(1, 2)
            epochs = _epochs(GPU_SECONDS, FOLDS * race.ours(1, 3) / 4, 20)
            ours, loop = FOLDS * race.ours(FOLDS, epochs), race.faster_loop()
            peer_epochs = _epochs(PEER_SECONDS, race.theirs(loop, 1), 1)
            label = _label(case, loop.sparse, epochs)
            theirs = FOLDS * race.theirs(loop, peer_epochs)
            yield Row("GPU training", "the PyG loop", label, ours, theirs)
            theirs = _in_processes(pool, barrier, case, data_dir, loop.sparse, peer_epochs)
            yield Row("GPU training", "ten PyG processes", label, ours, theirs)


def _epochs(seconds: float, seconds_each: float, least: int) -> int:
    return min(max(round(seconds / seconds_each), least), EPOCHS)


def _label(case: Case, sparse: bool, epochs: int) -> str:
    return f"{case}, {epochs} epochs, against {'adj_t' if sparse else 'edge_index'}"


def _in_processes(pool: Executor, barrier: Barrier, *arguments: object) -> float:
    """A process a fold, started together once all have warmed up."""
    jobs = [pool.submit(_fold, fold, barrier, *arguments) for fold in range(FOLDS)]
    return max(job.result() for job in jobs)


def _fold(
    fold: int, barrier: Barrier, case: Case, data_dir: Path, sparse: bool, epochs: int
) -> float:
    race: Race = case.race(data_dir, "cuda")
    race.theirs(loop := race.loop(fold, sparse), 1)
    barrier.wait()
    return race.theirs(loop, epochs)
