"""`cosgnn sweep`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from bench.cli import options as flags
from bench.cli.options import DataDir


def _flag(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


def sweep(
    context: Context,
    out: Annotated[Path, _flag("RUN", "The run folder. The same command again continues it.")],
    study: Annotated[
        str | None,
        Argument(metavar="STUDY", help="A YAML file or a shipped study; flags override it."),
    ] = None,
    methods: Annotated[list[str] | None, _flag("a,b", "Names, or FILE.py:Class.")] = None,
    datasets: Annotated[list[str] | None, _flag("A,B", "Names or paths.")] = None,
    task: Annotated[
        str | None, _flag("classification|regression|anomaly", "Default: classification.")
    ] = None,
    small: Annotated[
        bool, Option("--small", help="Try the study in seconds, on a sample and a tiny budget.")
    ] = False,
    vary: Annotated[
        list[str] | None, _flag("SETTING=a,b", "Compare these values, each in a row of its own.")
    ] = None,
    data_dir: DataDir = None,
    splits: Annotated[Path | None, _flag("DIR", "A folder of NAME_splits.json files.")] = None,
    features: Annotated[str | None, _flag("labels|attributes|both", "Default: both.")] = None,
    edge_features: Annotated[
        bool | None,
        Option(
            "--edge-features/--no-edge-features",
            help="Give edge features to the methods. Default: for molecules, or if named.",
        ),
    ] = None,
    label_columns: flags.LabelColumns = None,
    positive_class: flags.PositiveClass = None,
    smiles_column: flags.SmilesColumn = None,
    id_column: flags.IdColumn = None,
    group_column: flags.GroupColumn = None,
    split_column: flags.SplitColumn = None,
    node_labels: flags.Categories = None,
    node_attributes: flags.Numbers = None,
    edge_labels: flags.Categories = None,
    edge_attributes: flags.Numbers = None,
    shift: Annotated[
        str | None, _flag("size|scaffold[-concept]", "Test out of distribution.")
    ] = None,
    anomalous_class: Annotated[str | None, _flag("LABEL", "For --task anomaly.")] = None,
    anomaly_validation: Annotated[
        str | None,
        _flag("labelled|unlabelled", "Unlabelled uses fixed settings. Default: labelled."),
    ] = None,
    remove_edges: Annotated[float | None, _flag("SHARE", "Damage the graphs first.")] = None,
    max_graphs: Annotated[int | None, _flag("N", "Use a sample of each data set.")] = None,
    cliques: Annotated[
        bool | None, Option("--cliques/--no-cliques", help="The clique statistics. Default: on.")
    ] = None,
    trials: Annotated[
        int | None, _flag("N", "Distinct configurations per search. Default: 8, or a whole grid.")
    ] = None,
    folds: Annotated[int | None, _flag("K", "Stratified folds. Default: 10.")] = None,
    epochs: Annotated[int | None, _flag("N", "The most epochs of a fit. Default: 100.")] = None,
    max_parameters: Annotated[
        str | None, _flag("N", "Search only models of at most this size, such as 500k.")
    ] = None,
    track: Annotated[
        list[str] | None,
        _flag("tensorboard|mlflow", "Record each fit there as it ends."),
    ] = None,
    repeats: Annotated[int | None, _flag("N", "Seeds for each fold's winner. Default: 1.")] = None,
    seed: Annotated[int | None, _flag("S", "Fixes search and training. Default: 0.")] = None,
    split_seed: Annotated[int | None, _flag("S", "Fixes the splits. Default: 0.")] = None,
    metric: Annotated[
        str | None, _flag("M", "What to select on. Default: what suits each data set.")
    ] = None,
    space: Annotated[str | None, _flag("default|paper|wide|FILE", "The search space.")] = None,
    sampler: Annotated[str | None, _flag("tpe|random|grid", "Default: tpe.")] = None,
    pruning: Annotated[
        bool | None, Option("--pruning/--no-pruning", help="Stop weak fits early. Default: on.")
    ] = None,
    reference: Annotated[
        str | None, _flag("METHOD", "Test the others against it. Default: the best.")
    ] = None,
    embeddings: Annotated[
        bool | None, Option("--embeddings", help="Add a t-SNE picture of the graph embeddings.")
    ] = None,
    measure: Annotated[
        str | None, _flag("scores|timing|expressiveness", "Default: scores.")
    ] = None,
    pairs: Annotated[
        str | None, _flag("all|consecutive|classes", "What expressiveness compares. Default: all.")
    ] = None,
    device: Annotated[str | None, _flag("cpu|cuda", "Default: a GPU if there is one.")] = None,
    precision: Annotated[
        str | None, _flag("bf16|tf32|float32", "How far products may be rounded. Default: bf16.")
    ] = None,
    address: Annotated[
        str | None,
        _flag("auto|local|HOST:PORT", "The Ray to use. Default: $RAY_ADDRESS, or local."),
    ] = None,
    serial: Annotated[
        bool | None, Option("--serial", help="Run in this process, without Ray.")
    ] = None,
    workers: Annotated[int | None, _flag("N", "The most bundles of fits at once.")] = None,
    cpus_per_bundle: Annotated[float | None, _flag("N", "CPUs to reserve. Default: 1.")] = None,
    gpus_per_bundle: Annotated[float | None, _flag("SHARE", "Up to 1, the default.")] = None,
    time_limit: Annotated[
        str | None, _flag("TIME", "End cleanly within this time: 90s, 30m, 1h30m, 12:00:00.")
    ] = None,
    fit_timeout: Annotated[
        str | None, _flag("TIME", "Stop a fit that makes no progress for this long. Default: 2h.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Train failed fits again, and what followed on them.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the plan and its number of fits, and stop.")
    ] = False,
) -> None:
    """Search each method on each data set and fold, then rank the methods."""
    from bench import api
    from bench.cli.runs import print_report
    from bench.display import say
    from bench.run.readers import read_record

    options = flags.study_keys(context.params)
    options |= {"methods": _joined(methods), "datasets": _joined(datasets), "small": small}
    options["track"] = _joined(track)
    out = out.expanduser()
    if dry_run:
        _print_plan(study, out, options, retry_failed)
        return
    try:
        result = api.sweep(study, out=out, retry_failed=retry_failed, progress=True, **options)
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", ()):
            say(note)
        say("Interrupted. Finished fits are kept; run the same command to go on.", stderr=True)
        raise Exit(130) from None
    # What concerns one data set was said before the training.
    about_data = record.datasets if (record := read_record(out)) else {}
    if result.report:
        said = tuple(note for about in about_data.values() for note in about.notes)
        print_report(result.report, out / "report", (*said, *result.notes))
    for note in result.notes:
        if note.partition(": ")[0] not in about_data:
            say(note)
    for table in (out / "results.csv", out / "timing.csv"):
        if table.exists():
            say(f"Scores: {table}")
    for problem in result.problems:
        say(problem, "red", stderr=True)
    raise Exit(0 if result.complete else 1)


def _joined(values: list[str] | None) -> str | None:
    return ",".join(values) if values else None


def _print_plan(source: str | None, out: Path, options: dict[str, Any], retry: bool) -> None:
    from bench.api import notes, resolve_study
    from bench.display import print_table, say, show_progress
    from bench.fits import row_label
    from bench.study.plan import make_plan
    from bench.study.work import preview

    study = resolve_study(source, out, options)
    if study.measure != "scores":
        rows = ", ".join(row_label(*row) for row in make_plan(study).rows)
        say(f"{study.measure} of {rows} on {', '.join(map(str, study.datasets))}; no search.")
        return
    with show_progress() as observer:
        work = preview(study, out, observer, retry)
    plan = work.plan
    say(
        f"{plan.study.task}; {study.sampler} sampler, "
        f"{'with' if study.pruning else 'no'} pruning; up to {study.epochs} epochs; "
        f"seed {study.seed}, split seed {study.split_seed}, {study.repeats} per winner\n"
    )
    print_table(
        ["Method", "Trials", "Space", "Axes that vary"],
        (
            [
                row_label(*row),
                int(min(plan.trials, space.size)),
                f"{space.size:,}".replace("inf", "continuous"),
                ", ".join(key for key, axis in space.axes.items() if axis.size > 1),
            ]
            for row, space in plan.rows.items()
        ),
    )
    for name in plan.ensembles:
        say(f"{name} is formed from the run's fits, and adds none.")
    say("")
    facts = {name: work.record.datasets[name] for name in work.data}
    print_table(
        ["Data set", "Graphs", "Labels", "Folds", "Splits", "Selected on", "Trials", "Epochs"],
        (
            [
                n,
                f.graphs,
                f"{len(f.classes)} {f.target_kind}",
                f.folds,
                f.splits,
                f.metric,
                *work.record.budget(n).values(),
            ]
            for n, f in facts.items()
        ),
    )
    planned = sum(search.planned for search in work.asked)
    remaining = sum(search.remaining for search in work.asked)
    held = f", of which {remaining} are still to run" if remaining < planned else ""
    say(f"\n{len(work.asked)} searches, {planned} fits{held}.")
    for note in notes(work):
        if note.partition(": ")[0] not in work.data:  # Those were said as the data was read.
            say(note)
