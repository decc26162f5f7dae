"""`python -m experiments`: the speed of each part on this machine, against its peers."""

from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name
from statistics import geometric_mean
from typing import Annotated

import typer

from bench.environment import describe, gpu_count
from experiments.table import Row

SUITES = {
    "gpu": "experiments.training:measure_gpu",
    "cpu": "experiments.training:measure",
    "edges": "experiments.edges.speed:measure",
    "edges-gpu": "experiments.edges.speed:measure_gpu",
    "walks": "experiments.edges.speed:measure_walks",
    "sweep": "experiments.sweep:measure",
    "startup": "experiments.startup:measure",
    "tuner": "experiments.tuner:measure",
    "statistics": "experiments.structure:measure",
    "loading": "experiments.loading:measure",
    "sources": "experiments.sources:measure",
    "kernels": "experiments.kernels:measure",
    "own-model": "experiments.own_model:measure",
}


def main(
    data_dir: Annotated[Path, typer.Option(envvar="COSGNN_DATA", help="Holds the TU data sets.")],
    only: Annotated[str, typer.Option(help="Suites, with commas.")] = ",".join(SUITES),
    quick: Annotated[bool, typer.Option(help="Fewer folds, sets and epochs.")] = False,
) -> None:
    """Print each comparison as it is measured, then a summary, as Markdown."""
    names = only.split(",")
    if unknown := set(names) - set(SUITES):
        raise typer.BadParameter(f"{', '.join(unknown)}; choose from {', '.join(SUITES)}")
    print(describe(), end="\n\n")
    _header("what", "against", "case", "ours (s)", "theirs (s)", "theirs / ours")
    rows: list[Row] = []
    for name in names:
        if name.endswith("gpu") and not gpu_count():
            continue
        for row in resolve_name(SUITES[name])(data_dir.absolute(), quick):
            rows.append(row)
            theirs = (
                (f"{row.theirs:.3g}", _times(row.theirs / row.ours)) if row.theirs else ("", "")
            )
            _line(row.what, row.against, row.case, f"{row.ours:.3g}", *theirs)
    print()
    _header("what", "against", "geometric mean", "least", "most")
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for row in rows:
        if row.theirs:
            ratios[row.what, row.against].append(row.theirs / row.ours)
    for subject, found in ratios.items():
        _line(*subject, *(_times(summary(found)) for summary in (geometric_mean, min, max)))


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def _header(*names: str) -> None:
    _line(*names)
    _line(*["---"] * len(names))


def _line(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
