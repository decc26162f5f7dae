"""`cosgnn timing`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

import reports
from bench.cli import options as flags
from bench.cli.options import DataDir


def timing(
    context: Context,
    methods: Annotated[str, Option(metavar="a,b", help="`cosgnn list methods` shows the choices.")],
    datasets: Annotated[str, Option(metavar="A,B", help="Names or paths.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for timing.csv and its report.")],
    data_dir: DataDir = None,
    device: Annotated[
        str | None, Option(metavar="cpu|cuda", help="Default: a GPU if there is one.")
    ] = None,
    width: Annotated[int, Option(metavar="N", min=1, help="Hidden channels of every model.")] = 64,
    layers: Annotated[int, Option(metavar="N", min=1, help="Layers of every model.")] = 3,
    batch_size: Annotated[int, Option(metavar="N", min=1, help="Graphs in a batch.")] = 32,
    repeats: Annotated[int, Option(metavar="N", min=1, max=1000, help="Of each measurement.")] = 5,
    eager: Annotated[
        bool,
        Option(
            "--eager", help="No recorded steps and no twin merging, which only some methods get."
        ),
    ] = False,
    cliques: Annotated[bool, Option(help="Compute the clique statistics.")] = True,
    task: Annotated[
        str | None,
        Option(metavar="classification|regression|anomaly", help="Default: classification."),
    ] = None,
    anomalous_class: Annotated[
        str | None, Option(metavar="LABEL", help="For --task anomaly.")
    ] = None,
    label_columns: flags.LabelColumns = None,
    smiles_column: flags.SmilesColumn = None,
    id_column: flags.IdColumn = None,
    node_labels: flags.Categories = None,
    node_attributes: flags.Numbers = None,
    edge_labels: flags.Categories = None,
    edge_attributes: flags.Numbers = None,
) -> None:
    """Measure each method's preprocessing, training, inference, latency and memory."""
    from bench.cli.runs import print_report
    from bench.display import say, show_progress
    from bench.measures.timing.run import time_study
    from bench.measures.timing.study import timing_problems
    from search_spaces.study import load_study

    study = load_study(**flags.study_keys(context.params), measure="timing")
    sizes = {"hidden_channels": width, "num_layers": layers, "batch_size": batch_size}
    out = out.expanduser()
    with show_progress() as observer:
        timings = time_study(study, sizes, out, observer.preparing, eager=eager, repeats=repeats)
    if (timings.status == "ok").any():
        print_report(reports.build([out], out), out)
    cells = timings.drop_duplicates(["method", "dataset"])
    for mode, ran in cells[cells.status == "ok"].groupby("mode"):
        say(f"Ran {mode}: {', '.join(ran.method.unique())}.", "dim")
    for cell in cells[cells.status != "ok"].itertuples():
        say(f"{cell.method} on {cell.dataset}, {cell.status}: {cell.reason}")
    if timing_problems(timings):
        raise Exit(1)
