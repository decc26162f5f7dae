"""An epoch with validation, at default settings: the engine against the faster PyG loop."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

from bench.measures.peer.race import FOLDS, Race
from experiments.cases import HELD_OUT, TUNED, Case
from experiments.table import Row

CPU_SECONDS, GPU_SECONDS, PEER_SECONDS = 8.0, 4.0, 1.0
"""Roughly how long a timing may take. With fewer epochs, our fixed costs weigh more."""


def measure(data_dir: Path, quick: bool, cases: Sequence[Case] = ()) -> Iterator[Row]:
    """One fit on one thread, sharing nothing with other fits. The peer runs before and after it."""
    for case in cases or (TUNED[::3] if quick else TUNED + HELD_OUT):
        yield race_on_cpu(case.race(data_dir, "cpu"), str(case))


def race_on_cpu(race: Race, case: str, what: str = "CPU training") -> Row:
    epochs = race.affordable_epochs(1, CPU_SECONDS)
    loop, peer_epochs = race.faster_loop(PEER_SECONDS)
    before, ours = race.theirs(loop, peer_epochs), race.ours(1, epochs)
    theirs = min(before, race.theirs(loop, peer_epochs))
    return Row(what, "the PyG loop", _label(case, loop.sparse, epochs), ours, theirs)


def measure_gpu(data_dir: Path, quick: bool, cases: Sequence[Case] = ()) -> Iterator[Row]:
    """All ten folds: ours at once, and PyG's one after another or in a process each."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(FOLDS, context) as pool:
        barrier = manager.Barrier(FOLDS, timeout=600)
        for case in cases or (TUNED[::3] if quick else TUNED + HELD_OUT):
            row, sparse, peer_epochs = race_on_gpu(case.race(data_dir, "cuda"), str(case))
            yield row
            theirs = _in_processes(pool, barrier, case, data_dir, sparse, peer_epochs)
            yield Row(row.what, "ten PyG processes", row.case, row.ours, theirs)


def race_on_gpu(race: Race, case: str, what: str = "GPU training") -> tuple[Row, bool, int]:
    """Also returns whether the peer's faster loop is sparse, and for how many epochs it ran."""
    epochs = race.affordable_epochs(FOLDS, GPU_SECONDS)
    ours, (loop, peer_epochs) = race.ours(FOLDS, epochs), race.faster_loop(PEER_SECONDS / 2)
    label, theirs = _label(case, loop.sparse, epochs), race.theirs(loop, peer_epochs)
    return Row(what, "the PyG loop", label, FOLDS * ours, FOLDS * theirs), loop.sparse, peer_epochs


def _label(case: str, sparse: bool, epochs: int) -> str:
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
