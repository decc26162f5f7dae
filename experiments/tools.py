"""What tracking and reading a run cost: python -m experiments.tools [tracking|reading]

Fits only wait (see cheap_methods.py), and report the curves of 100 epochs.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bench
from experiments.scale import DATASETS, METHODS, TRIALS, write_datasets


def sweep(folder: Path, run: str, methods: int, datasets: int, seconds: float = 0, **options):
    return bench.sweep(
        out=folder / run,
        methods=[f"experiments.cheap_methods:cheap{index}" for index in range(methods)],
        datasets=[f"S{index}" for index in range(datasets)],
        data_dir=folder,
        space={"base": "default", "seconds": seconds},
        **{"trials": TRIALS, "sampler": "random", "serial": True, "report": False} | options,
    )


def measure(label: str, action: Callable[[], object]) -> object:
    def clocks() -> tuple[float, ...]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.time(), time.process_time(), children.ru_utime + children.ru_stime

    before, result = clocks(), action()
    wall, own, children = (end - start for start, end in zip(before, clocks(), strict=True))
    print(f"{label}: {wall:.2f} s; CPU {own:.2f} s here, {children:.1f} s in children", flush=True)
    return result


def tracking(folder: Path) -> None:
    sweep(folder, "warm-up", 1, 1, trials=1)
    for tool in ("", "tensorboard", "mlflow"):
        run = tool or "untracked"
        measure(
            f"2,560 fits of 50 ms, {run}",
            lambda t=tool, r=run: sweep(folder, r, 4, 2, 0.05, track=t),
        )
        measure("  the same again", lambda t=tool, r=run: sweep(folder, r, 4, 2, 0.05, track=t))
        size = sum(file.stat().st_size for file in (folder / run / tool).rglob("*"))
        print(f"  {size / 1e6:.0f} MB")
    for name in ("searches.log", "searches.db") * 2:
        measure(name, lambda n=name: bench.export_searches(folder / "untracked", folder / n))


def reading(folder: Path) -> None:
    for methods, datasets in ((4, 2), (METHODS, DATASETS)):
        swept = sweep(folder, f"run-{methods}", methods, datasets)
        print(f"{len(swept.fits):,} fits")
        run = measure("  load_run", lambda s=swept: bench.load_run(s.folder))
        measure("  predictions", lambda r=run: r.predictions("cheap0", "S0"))
        (swept.folder / "run.json").unlink()
        measure("  load_run without tables", lambda s=swept: bench.load_run(s.folder))


def main() -> None:
    parts = {"tracking": tracking, "reading": reading}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="?", choices=list(parts), help="default: both")
    chosen = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        write_datasets(Path(folder))
        for part in [chosen] if chosen else parts:
            parts[part](Path(folder))


if __name__ == "__main__":
    main()
