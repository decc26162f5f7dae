"""The driver's costs in a large sweep on Ray: python -m experiments.scale [large|busy|wide]

Fits only wait (see cheap_methods.py), so what is measured is the search, Tune and the ledger.
"""

import argparse
import math
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np

import bench
from bench.display import Observer
from bench.run.folder import check_ledger
from bench.study.driver import drive
from experiments.wide_methods import make_dataset
from search_spaces.study import load_study

METHODS, DATASETS, FOLDS, TRIALS = 20, 12, 10, 32
FITS = METHODS * DATASETS * FOLDS * TRIALS
PARTS = 8


def write_datasets(folder: Path) -> None:
    """Sets of 1,000 two-node graphs: the driver sees only how many graphs there are."""
    nodes = np.arange(1, 2001)
    for index in range(DATASETS):
        (folder / f"S{index}").mkdir()
        tables = {
            "A": nodes.reshape(-1, 2),
            "graph_indicator": (nodes + 1) // 2,
            "graph_labels": np.arange(1000) % 2,
        }
        for part, table in tables.items():
            np.savetxt(folder / f"S{index}/S{index}_{part}.txt", table, fmt="%d", delimiter=",")


class Sampler(Observer):
    """Notes the fits done, the time and the driver's CPU time, from the first result on."""

    def __init__(self) -> None:
        super().__init__()
        self.samples: list[tuple[int, float, float]] = []

    def training(self, scheduler, device) -> None:
        threading.Thread(target=self._sample, args=(scheduler,), daemon=True).start()

    def _sample(self, scheduler) -> None:
        before = scheduler.remaining
        while True:
            if (remaining := scheduler.remaining) < before:
                before = remaining
                self.samples.append(
                    (scheduler.planned - remaining, time.time(), time.process_time())
                )
            if not remaining:
                return
            time.sleep(0.05)


def sweep(folder: Path, run: str, methods: int, datasets: int, seconds: float, **options):
    study = load_study(
        methods=[f"experiments.cheap_methods:cheap{index}" for index in range(methods)],
        datasets=[f"S{index}" for index in range(datasets)],
        data_dir=folder,
        device="cpu",
        space={"base": "default", "seconds": seconds},
        **{"folds": FOLDS, "trials": TRIALS} | options,
    )
    sampler = Sampler()
    _, tables = drive(study, folder / run, sampler)
    return np.array(sampler.samples), tables


def describe(run: Path) -> str:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    size, start = (run / "ledger.sqlite").stat().st_size, time.time()
    check_ledger(run)
    return (
        f"ledger {size / 1e6:.0f} MB, checked in {time.time() - start:.1f} s; "
        f"driver's peak memory so far {peak / 1e6:.0f} MB"
    )


def large(folder: Path) -> None:
    samples, _ = sweep(folder, "large", METHODS, DATASETS, 0)
    marks = [samples[np.searchsorted(samples[:, 0], FITS * i // PARTS)] for i in range(PARTS + 1)]
    costs = np.array([(end - start)[1:] / (end - start)[0] for start, end in pairwise(marks)])
    print(f"{FITS:,} fits; {describe(folder / 'large')}")
    for name, column in zip(("wall", "driver's CPU"), costs.T * 1000, strict=True):
        print(f"{name} ms a fit, by eighth of the run: {' '.join(f'{c:.1f}' for c in column)}")

    # One more trial in every search makes all of them unfinished, which is the worst case.
    command = [sys.executable, "-m", "experiments.scale", "resume", "--folder", str(folder)]
    start = time.time()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as resumed:
        assert resumed.stdout.readline(), "the resumed sweep gave no result"
        print(f"resume, to the first new result: {time.time() - start:.0f} s")
        resumed.send_signal(signal.SIGTERM)


def resume(folder: Path) -> None:
    def announce(sampler, scheduler) -> None:
        before = scheduler.remaining
        while scheduler.remaining == before:
            time.sleep(0.05)
        print("resumed", flush=True)

    with patch.object(Sampler, "_sample", announce):
        try:
            sweep(folder, "large", METHODS, DATASETS, 0, trials=TRIALS + 1)
        except KeyboardInterrupt:
            return


def busy(folder: Path) -> None:
    """Waiting fits need no core, so a small machine can stand in for several workers."""
    for workers in (2, 8):
        samples, tables = sweep(
            folder,
            f"busy-{workers}",
            workers // 2,
            1,
            1.0,
            trials=12,
            workers=workers,
            cpus_per_bundle=0.125,
        )
        fits, wall, cpu = samples[-1] - samples[0]
        # The first result comes a fit's length after training starts.
        share = tables.fits.train_seconds.sum() / (workers * (wall + 1.0))
        print(
            f"{len(tables.fits)} fits of 1 s on {workers} workers: {share:.1%} busy, "
            f"driver's CPU {1000 * cpu / fits:.1f} ms a fit"
        )


def wide(folder: Path) -> None:
    """One search with `auto` at ogbg-molpcba's size, and then the same with every fit whole."""
    dataset = make_dataset()

    def search(method: str, run: str) -> np.ndarray:
        start = time.time()
        result = bench.sweep(
            out=folder / run,
            methods=[f"experiments.wide_methods:{method}", "auto"],
            datasets={"wide": dataset},
            space={"x": {"low": 0.0, "high": 1.0}},
            trials=TRIALS,
            device="cpu",
            workers=2,
            report=False,
        )
        assert result.complete and len(result.fits) == TRIALS, result.problems
        print(f"{run}: {time.time() - start:.0f} s; {describe(folder / run)}", flush=True)
        return result.results.value.to_numpy()

    search("typical", "typical")
    bounded = search("improving", "improving")
    with patch("bench.run.storage.retention.LARGE", math.inf):
        exact = search("improving", "unbounded")
    print(f"largest change of a score by rounding: {np.abs(bounded - exact).max():.1e}")


def main() -> None:
    parts = {"large": large, "busy": busy, "wide": wide, "resume": resume}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="?", choices=list(parts), help="default: large and busy")
    parser.add_argument("--folder", type=Path, help="for resume: the folder that large filled")
    options = parser.parse_args()
    if options.part == "resume":
        resume(options.folder)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_datasets(Path(folder))
        for part in [options.part] if options.part else ["large", "busy"]:
            parts[part](Path(folder))


if __name__ == "__main__":
    main()
