"""`python -m experiments.predict`: graphs a second, from an exported model to a CSV file."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer

import bench
from bench.environment import describe
from bench.export.prediction_file import write_predictions
from cosgnn.data.loading import load_dataset

METHODS = ("cos-gin", "cos-gcn", "gin")
SPACE = {"hidden_channels": 64, "num_layers": 3}


def main(
    data_dir: Annotated[Path, typer.Option(envvar="COSGNN_DATA", help="Holds the data sets.")],
    packed: Annotated[str, typer.Option(help="Graphs to predict from memory.")] = "NCI1",
    molecules: Annotated[str, typer.Option(help="A table of SMILES.")] = "bbbp",
    graphs: Annotated[int, typer.Option(help="Drawn from each, with replacement.")] = 80_000,
) -> None:
    """One fold's model of width 64, statistics and writing included; start-up is left out."""
    print(describe(), end="\n\n")
    print(
        "| method | input | graphs/s | graphs per CPU second | memory growth: halfway, end (MB) |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in (packed, molecules):
            folder, dataset = Path(scratch, name), load_dataset(name, data_dir)
            many = dataset.select(np.random.default_rng(0).choice(len(dataset.labels), graphs))
            bench.sweep(
                methods=METHODS, datasets=[name], data_dir=data_dir, space=SPACE, max_graphs=300,
                folds=3, epochs=1, serial=True, report=False, device="cpu", out=folder,
            )  # fmt: skip
            sources = {f"{name}, {many.graphs.num_nodes / graphs:.0f} nodes, in memory": many}
            if many.smiles is not None:
                table = Path(scratch, "many.csv")
                table.write_text("\n".join(["smiles", *many.smiles]))
                sources[f"{name}, from SMILES"] = table
            for method in METHODS:
                bench.export_model(folder, method=method, fold=0, out=folder / method)
                for label, source in sources.items():
                    if method == METHODS[0] or source is many:
                        print(
                            f"| {method} | {label} | {_time(folder / method, source)} |", flush=True
                        )


def _time(model: Path, source: object) -> str:
    predictor, process = bench.load_model(model), psutil.Process()
    memory = [process.memory_info().rss]

    def cpu_seconds() -> float:
        return sum(sum(p.cpu_times()[:2]) for p in (process, *process.children(recursive=True)))

    def sample(*_: object) -> None:
        memory.append(process.memory_info().rss)

    wall, cpu = time.perf_counter(), cpu_seconds()
    rows, _ = write_predictions(predictor.tables(source), model.with_suffix(".csv"), sample)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    half, end = (max(part) - memory[0] for part in (memory[: len(memory) // 2 + 1], memory))
    return f"{rows / wall:,.0f} | {rows / cpu:,.0f} | {half / 1e6:.0f}, {end / 1e6:.0f}"


if __name__ == "__main__":
    typer.run(main)
