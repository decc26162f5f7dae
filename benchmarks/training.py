"""One epoch of all ten folds, training plus validation: the engine against a PyG loop."""

import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

import torch

from benchmarks.cases import TUNED, UNTUNED, Case
from benchmarks.floor import floor_seconds
from benchmarks.pyg_loop import Loop, to_data_list
from benchmarks.table import Row
from cosgnn.training.engine import Engine

FOLDS = 10
GPU_EPOCHS = 100
"""The engine's time includes building the models and capturing their steps."""
GPU_BASELINE_EPOCHS = 3


def measure(data_dir: Path, quick: bool) -> list[Row]:
    torch.set_num_threads(1)
    return [row for case in TUNED + UNTUNED for row in measure_case(case, data_dir, quick, "cpu")]


def measure_gpu(data_dir: Path, quick: bool) -> list[Row]:
    return [row for case in TUNED + UNTUNED for row in measure_case(case, data_dir, quick, "cuda")]


def measure_case(case: Case, data_dir: Path, quick: bool, device: str) -> list[Row]:
    dataset, structure, splits = case.load(data_dir)
    data = to_data_list(dataset, structure)
    engine = Engine(dataset.graphs, dataset.labels, len(dataset.classes), structure, device)
    floors = floor_seconds(engine, case.specs(splits, 1)[0])
    timed = splits[:1] if quick else splits
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    if device == "cpu":
        epochs = math.ceil(20_000 / dataset.graphs.num_nodes)
        ours = theirs = 0.0
        Loop(case.method, data, splits[0], case.config, device).epoch()
        for split in timed:  # in turns, so that a busy machine slows both alike
            ours += _time_engine(engine, case, [split], epochs) * FOLDS / len(timed)
            loop = Loop(case.method, data, split, case.config, device)
            theirs += _time_loop(loop, epochs) * FOLDS / len(timed)
        baselines = {"the PyG loop": theirs}
    else:
        ours = _time_engine(engine, case, splits, GPU_EPOCHS)
        loops = [Loop(case.method, data, split, case.config, device) for split in timed]
        loops[0].epoch()
        theirs = sum(_time_loop(loop, GPU_BASELINE_EPOCHS) for loop in loops) * FOLDS / len(timed)
        baselines = {"the PyG loop": theirs, "ten PyG processes": time_processes(case, data_dir)}
    baselines |= {name: FOLDS * seconds for name, seconds in floors.items()}
    what = "CPU training" if device == "cpu" else "GPU training"
    return [Row(what, name, str(case), ours, seconds) for name, seconds in baselines.items()]


def _time_engine(engine: Engine, case: Case, splits: list, epochs: int) -> float:
    started = time.perf_counter()
    results = list(engine.run(case.specs(splits, epochs)))
    elapsed = time.perf_counter() - started
    if failures := [result.reason for result in results if result.status != "done"]:
        raise RuntimeError(f"{case}: {failures[0]}")
    if engine.device.type == "cpu":  # as for the loop, the epochs alone
        elapsed = sum(result.train_seconds for result in results)
    return elapsed / epochs


def _time_loop(loop: Loop, epochs: int) -> float:
    started = time.perf_counter()
    for _ in range(epochs):
        loop.epoch()
    return (time.perf_counter() - started) / epochs


def time_processes(case: Case, data_dir: Path, device: str = "cuda", count: int = FOLDS) -> float:
    """A process a fold, started together once all have warmed up."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        barrier = manager.Barrier(count, timeout=600)
        jobs = [pool.submit(_fold, case, data_dir, fold, device, barrier) for fold in range(count)]
        return max(job.result() for job in jobs)


def _fold(case: Case, data_dir: Path, fold: int, device: str, barrier: Barrier) -> float:
    torch.set_num_threads(1)
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    dataset, structure, splits = case.load(data_dir)
    loop = Loop(case.method, to_data_list(dataset, structure), splits[fold], case.config, device)
    loop.epoch()
    barrier.wait()
    return _time_loop(loop, GPU_BASELINE_EPOCHS)
