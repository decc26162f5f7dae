"""`python -m benchmarks`: every speed target beside what this machine measures."""

from pathlib import Path
from pkgutil import resolve_name
from statistics import geometric_mean
from typing import Annotated, NamedTuple

import typer

from bench.environment import describe, gpu_count
from benchmarks.table import Row

SUITES = {
    "gpu": "benchmarks.training:measure_gpu",
    "cpu": "benchmarks.training:measure",
    "sweep": "benchmarks.sweep:measure",
    "statistics": "benchmarks.structure:measure",
    "loading": "benchmarks.loading:measure",
    "sources": "benchmarks.sources:measure",
    "kernels": "benchmarks.kernels:measure",
    "own-model": "benchmarks.own_model:measure",
}


class Target(NamedTuple):
    what: str
    against: str
    mean: float
    worst: float = 0.0


TARGETS = [
    Target("GPU training", "the PyG loop", 40),
    Target("GPU training", "ten PyG processes", 8, 3),
    Target("CPU training", "the PyG loop", 2, 1.2),
    Target("a whole sweep, CPU", "stock Tune + OptunaSearch + PyG", 2),
    Target("the 13 statistics, one thread", "NetworkX", 200),
    Target("the 13 statistics, one thread", "igraph", 10),
    Target("loading a TU set", "PyG's TUDataset, first load", 2),
    Target("kernel matrix", "GraKeL", 2),
    Target("an own PyG model, CPU", "its own PyG loop", 1.3),
]


def main(
    data_dir: Annotated[Path, typer.Option(envvar="COSGNN_DATA", help="Holds the TU data sets.")],
    only: Annotated[str, typer.Option(help="Suites, with commas.")] = ",".join(SUITES),
    quick: Annotated[bool, typer.Option(help="Fewer folds, sets and epochs.")] = False,
) -> None:
    """Print each comparison as it is measured, then the table of targets, as Markdown."""
    names = only.split(",")
    if unknown := set(names) - set(SUITES):
        raise typer.BadParameter(f"{', '.join(unknown)}; choose from {', '.join(SUITES)}")
    print(describe(), end="\n\n")
    _header("what", "against", "case", "ours (s)", "theirs (s)", "theirs / ours")
    rows: list[Row] = []
    for name in names:
        if name == "gpu" and not gpu_count():
            continue
        for row in resolve_name(SUITES[name])(data_dir.absolute(), quick):
            rows.append(row)
            theirs = (
                (f"{row.theirs:.3g}", _times(row.theirs / row.ours)) if row.theirs else ("", "")
            )
            _line(row.what, row.against, row.case, f"{row.ours:.3g}", *theirs)
    print()
    _header("what", "against", "target", "geometric mean", "worst case", "verdict")
    for target in TARGETS:
        _line(*summarise(target, rows))


def summarise(target: Target, rows: list[Row]) -> tuple[str, ...]:
    wanted = f"{target.mean:g}x" + (f", none under {target.worst:g}x" if target.worst else "")
    ratios = [
        row.theirs / row.ours
        for row in rows
        if row.what.endswith(target.what) and row.against == target.against
    ]
    if not ratios:
        return *target[:2], wanted, "", "", "unmeasured"
    mean, worst = geometric_mean(ratios), min(ratios)
    verdict = "met" if mean >= target.mean and worst >= target.worst else "missed"
    return *target[:2], wanted, _times(mean), _times(worst), verdict


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def _header(*names: str) -> None:
    _line(*names)
    _line(*["---"] * len(names))


def _line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
