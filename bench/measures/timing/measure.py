"""The measurements of one cell. `time_cell` runs this module as a program."""

import ctypes
import gc
import os
import pickle
import platform
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch

from bench.data.training_data import TrainingData
from bench.fits import Fit, SearchKey
from bench.measures.timing.cell import TimingJob, Timings
from bench.methods.trainer import Timed
from bench.methods.transforms import with_transforms
from cosgnn.data.splits import usual_split
from cosgnn.structure.cache import cached_structure
from cosgnn.training.device.memory import is_out_of_memory
from cosgnn.training.device.settings import fit_settings, usable_device

MIN_SECONDS = 0.2
"""A shorter action is repeated for this long and averaged."""
UNTIMED = 2
"""A step is recorded when its shape comes up for the second time."""
LATENCY_GRAPHS = WARM_UP_GRAPHS = 100


def measure(cell: TimingJob, scratch: Path) -> Timings:
    def empty_cache() -> None:
        os.environ["COSGNN_CACHE"] = tempfile.mkdtemp(dir=scratch)

    # Imports and compilation happen here, on a few graphs, and so are in no figure.
    empty_cache()
    _use_once(replace(cell, data=_sample(cell.data)))
    values = {"peak_memory": [_peak_bytes(partial(_use_once, cell), cell.setup.device)]}
    for _ in range(cell.repeats):
        empty_cache()
        for metric in ("preprocess_cold", "preprocess_cached"):
            gc.collect()
            values.setdefault(metric, []).append(_seconds(partial(_prepare, cell)))

    subject, every = _prepare(cell), np.arange(cell.data.dataset.graphs.num_graphs)
    for metric, action in (
        ("train_epoch", subject.train),
        ("inference", partial(subject.predict, every)),
    ):
        for _ in range(UNTIMED):
            action()
        values[metric] = [_mean_seconds(action) for _ in range(cell.repeats)]

    graphs = np.random.default_rng(0).permutation(every)
    singles = [partial(subject.predict, one) for one in graphs[:LATENCY_GRAPHS, None]]
    rounds = [[_seconds(one) for one in singles] for _ in range(UNTIMED + cell.repeats)]
    latencies = rounds[UNTIMED:]
    values["latency_median"] = np.median(latencies, axis=1).tolist()
    values["latency_p95"] = np.quantile(latencies, 0.95, axis=1).tolist()
    values["parameters"] = [subject.parameters]
    return Timings(mode="captured" if subject.is_recorded else "eager", values=values)


def _sample(data: TrainingData) -> TrainingData:
    split = data.splits[0]
    train, others = split.train[:WARM_UP_GRAPHS], next(iter(split.validation.values()))[:16]
    held = len(train) + np.arange(len(others))
    dataset = data.dataset.select(np.concatenate([train, others]))
    return replace(data, dataset=dataset, splits=[usual_split(np.arange(len(train)), held, held)])


def _prepare(cell: TimingJob) -> Timed:
    data, method = cell.data, cell.setup.methods[cell.method]
    if method.uses_structure:
        data = replace(data, structure=cached_structure(data.dataset.graphs, cell.cliques))
    members = [cell.setup.methods[name] for name in method.members]
    data = with_transforms(data, members or [method])
    key = SearchKey(method.name, "", data.dataset.name, 0)
    fit = Fit(search=key, number=0, config=cell.config, seed=0)
    return method.trainer_type(data, cell.setup).start(fit).timed()


def _use_once(cell: TimingJob) -> None:
    subject = _prepare(cell)
    subject.train()
    subject.predict(np.arange(cell.data.dataset.graphs.num_graphs))


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _mean_seconds(action: Callable[[], object]) -> float:
    times = [_seconds(action)]
    while sum(times) < MIN_SECONDS:
        times.append(_seconds(action))
    return sum(times) / len(times)


def _peak_bytes(action: Callable[[], object], device: str) -> float:
    """A GPU's allocated memory, or the growth of this process's resident memory."""
    gc.collect()
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        action()
        return torch.cuda.max_memory_allocated()
    if platform.libc_ver()[0] == "glibc":  # Or the warm-up's freed memory is reused unseen.
        ctypes.CDLL(None).malloc_trim(0)
    process, ended = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not ended.wait(0.002):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    try:
        action()
    finally:
        ended.set()
    return max(*samples, process.memory_info().rss) - samples[0]


def main(answer: Path) -> None:
    cell: TimingJob = pickle.load(sys.stdin.buffer)
    try:
        # A GPU's verdict is read here, before the measurements empty the cache.
        with fit_settings(device := usable_device(cell.setup.device), cell.setup.precision):
            timings = measure(
                replace(cell, setup=replace(cell.setup, device=device.type)), answer.parent
            )
    except Exception as error:
        status = "OOM" if is_out_of_memory(error) else "failed"
        timings = Timings(status=status, reason=f"{type(error).__name__}: {error}")
    answer.write_bytes(pickle.dumps(timings))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
