"""`cosgnn export` and `cosgnn predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bench.cli.options import Categories, DataDir, IdColumn, Numbers, SmilesColumn


def _flag(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="The --out folder of a sweep.")],
    out: Annotated[Path, _flag("MODEL", "A new folder for the model.")],
    method: Annotated[
        str | None, _flag("M", "A name, or FILE.py:Class. Default: the best on validation.")
    ] = None,
    dataset: Annotated[str | None, _flag("D", "Needed if the run has several.")] = None,
    variant: Annotated[str | None, _flag("V", "Default: the best on validation.")] = None,
    fold: Annotated[int | None, _flag("K", "One fold's winner, from 0. Default: all.")] = None,
    data: Annotated[str | None, _flag("PATH", "The data set, if it has moved.")] = None,
    data_dir: DataDir = None,
    device: Annotated[str | None, _flag("cpu|cuda", "Default: as in the run.")] = None,
) -> None:
    """Retrain each fold's winner, and save them as one averaged model."""
    from bench.display import say, show_progress
    from bench.export.exporting import export_model
    from bench.fits import row_label

    with show_progress() as observer:
        result = export_model(
            run, out=out, method=method, dataset=dataset, variant=variant, fold=fold,
            data=data, data_dir=data_dir, device=device, progress=observer.preparing,
        )  # fmt: skip
    about = result.description
    folds = list(dict.fromkeys(member.fold for member in about.members))
    what = f"the mean of {len(folds)} folds' winners" if folds[1:] else f"fold {folds[0]}'s winner"
    what += f", {len(about.members)} fits in all" * (len(about.members) > len(folds))
    say(f"{row_label(about.method, about.variant)} on {about.dataset}: {what}.", "bold")
    for score in about.scores:
        if score.mean is not None:
            spread = "" if score.deviation is None else f" ± {score.deviation:.4g}"
            say(f"In the run, {score.split} {score.metric}: {score.mean:.4g}{spread}")
    for note in result.notes:
        say(note, "" if result.reproduced else "yellow")
    say(f"Model: {out}")


def predict(
    folder: Annotated[Path, Argument(metavar="MODEL", help="The --out folder of an export.")],
    source: Annotated[
        str, Argument(metavar="INPUT", help="A data set's path or name, labelled or not.")
    ],
    out: Annotated[Path, _flag("FILE.csv", "Gets a row for each graph, in order.")],
    model: Annotated[
        list[str] | None, _flag("FILE.py:Class", "The code of an own model. Repeat it for several.")
    ] = None,
    allow_edits: Annotated[
        bool, Option("--allow-edits", help="Use that code although it changed since the export.")
    ] = False,
    embeddings: Annotated[bool, Option("--embeddings", help="Add each graph's vector.")] = False,
    device: Annotated[str, _flag("cpu|cuda", "Where to run the model.")] = "cpu",
    data_dir: DataDir = None,
    smiles_column: SmilesColumn = None,
    id_column: IdColumn = None,
    node_labels: Categories = None,
    node_attributes: Numbers = None,
    edge_labels: Categories = None,
    edge_attributes: Numbers = None,
) -> None:
    """Predict new graphs with an exported model."""
    from bench.display import say, show_progress
    from bench.export.loading import load_model
    from bench.export.prediction_file import check_destination, write_predictions

    out = out.expanduser()
    check_destination(out, source)
    tables = load_model(folder, model, device=device, allow_edits=allow_edits).tables(
        source, embeddings=embeddings, data_dir=data_dir,
        smiles_column=smiles_column, id_column=id_column,
        node_labels=node_labels, node_attributes=node_attributes,
        edge_labels=edge_labels, edge_attributes=edge_attributes,
    )  # fmt: skip
    with show_progress() as observer:
        rows, skipped = write_predictions(tables, out, observer.preparing)
    if skipped:
        say(f"{skipped:,} of {rows:,} rows have no prediction; the column `skipped` says why.")
    say(f"Predictions for {rows - skipped:,} graphs: {out}")
