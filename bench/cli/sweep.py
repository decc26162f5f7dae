"""`cosgnn sweep`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit

from bench.cli import options as flags

_common = flags.group("Common options")
_search = flags.group("The search")
_scoring = flags.group("Splits and scores")
_data = flags.group("The data")
_other = flags.group("Other kinds of study")
_output = flags.group("What is reported")
_machine = flags.group("Where and how long to run")


def sweep(
    context: Context,
    study: Annotated[
        str | None,
        Argument(
            metavar="STUDY",
            help="A YAML file, or a name from `cosgnn list studies`. Flags override its keys.",
        ),
    ] = None,
    *,
    out: Annotated[Path, _common("RUN", "The folder for the results. A run there goes on.")],
    methods: Annotated[
        list[str] | None,
        _common("a,b", "Names from `cosgnn list methods`, or FILE.py:Class for your own model."),
    ] = None,
    datasets: Annotated[
        list[str] | None, _common("A,B", "Names such as MUTAG, or the paths of your own data.")
    ] = None,
    task: Annotated[
        str | None,
        _common("TASK", "One of classification, regression and anomaly. Default: classification."),
    ] = None,
    trials: Annotated[
        int | None,
        _common(
            "N", "Configurations to try for each method and fold. Default: 8, or a whole grid."
        ),
    ] = None,
    epochs: Annotated[
        int | None, _common("N", "The most epochs that a network trains. Default: 100.")
    ] = None,
    folds: Annotated[
        int | None, _common("K", "Folds of cross-validation, at least 3. Default: 10.")
    ] = None,
    repeats: Annotated[
        int | None,
        _common("N", "Seeds that score each fold's winner. Default: 1, or 3 with a single split."),
    ] = None,
    small: Annotated[
        bool,
        _common(
            None,
            "Try the study in seconds, with 3 folds, 1 trial, 3 epochs, 1 seed and 90 graphs of "
            "each data set, without Ray. Its scores mean nothing.",
            "--small",
        ),
    ] = False,
    dry_run: Annotated[
        bool, _common(None, "Show the plan and how the data was read, and stop.", "--dry-run")
    ] = False,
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
    data_dir: Annotated[Path | None, _data("DIR", flags.DATA_DIR_HELP)] = None,
    features: Annotated[
        str | None,
        _data("KIND", "Give the methods the nodes' labels, attributes or both. Default: both."),
    ] = None,
    edge_features: Annotated[
        bool | None,
        _data(
            None,
            "Give edge features to all methods, or to none. Default: on for molecules, or if "
            "their columns are named.",
            "--edge-features/--no-edge-features",
        ),
    ] = None,
    cliques: Annotated[
        bool | None,
        _data(None, "Count cliques among the statistics. Default: on.", "--cliques/--no-cliques"),
    ] = None,
    max_graphs: Annotated[
        int | None, _data("N", "Use a sample of about this many graphs of each data set.")
    ] = None,
    remove_edges: Annotated[
        float | None, _data("SHARE", "Remove this share of each graph's edges at random.")
    ] = None,
    space: Annotated[
        str | None,
        _search("NAME|FILE", "The settings to search: default, paper, wide or a YAML file."),
    ] = None,
    sampler: Annotated[
        str | None, _search("tpe|random|grid", "How configurations are drawn. Default: tpe.")
    ] = None,
    pruning: Annotated[
        bool | None,
        _search(None, "Stop weak configurations early. Default: on.", "--pruning/--no-pruning"),
    ] = None,
    max_parameters: Annotated[
        str | None, _search("N", "Search only models of at most this size, such as 500k.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        _search("SETTING=a,b", "Compare these values, each in a leaderboard row of its own."),
    ] = None,
    seed: Annotated[int | None, _search("S", "Fixes search and training. Default: 0.")] = None,
    metric: Annotated[
        str | None,
        _scoring("M", "What to select and rank on. Default: what suits each data set."),
    ] = None,
    split_seed: Annotated[int | None, _scoring("S", "Fixes the folds. Default: 0.")] = None,
    splits: Annotated[
        Path | None, _scoring("DIR", "Use the published folds in this folder's NAME_splits.json.")
    ] = None,
    shift: Annotated[
        str | None,
        _scoring(
            "KIND",
            "Test on graphs unlike the training graphs: size, scaffold, size-concept or "
            "scaffold-concept.",
        ),
    ] = None,
    reference: Annotated[
        str | None, _output("METHOD", "Test the others against it. Default: the best.")
    ] = None,
    embeddings: Annotated[
        bool | None, _output(None, "Add a t-SNE picture of the graphs' embeddings.", "--embeddings")
    ] = None,
    track: Annotated[
        list[str] | None, _output("a,b", "Record all training in tensorboard, mlflow or both.")
    ] = None,
    device: Annotated[
        str | None, _machine("cpu|cuda", "Where to train. Default: a GPU if there is one.")
    ] = None,
    time_limit: Annotated[
        str | None, _machine("TIME", "End cleanly within this time: 90s, 30m, 1h30m, 12:00:00.")
    ] = None,
    workers: Annotated[
        int | None, _machine("N", "The most workers at once. Default: one a core or GPU.")
    ] = None,
    serial: Annotated[
        bool | None, _machine(None, "Run without Ray, as for a debugger.", "--serial")
    ] = None,
    address: Annotated[
        str | None,
        _machine(
            "HOST:PORT",
            "Join this Ray cluster; auto finds a running one, and local starts a private one. "
            "Default: $RAY_ADDRESS, or local.",
        ),
    ] = None,
    cpus_per_bundle: Annotated[
        float | None, _machine("N", "CPUs to reserve for each worker. Default: 1.")
    ] = None,
    gpus_per_bundle: Annotated[
        float | None, _machine("SHARE", "Each worker's share of one GPU. Default: all of it.")
    ] = None,
    precision: Annotated[
        str | None,
        _machine("TYPE", "How far products may be rounded: bf16, tf32 or float32. Default: bf16."),
    ] = None,
    fit_timeout: Annotated[
        str | None,
        _machine("TIME", "Stop a model that makes no progress for this long. Default: 2h."),
    ] = None,
    retry_failed: Annotated[
        bool,
        _machine(
            None, "Train what failed again, with the searches' later rounds.", "--retry-failed"
        ),
    ] = False,
    anomalous_class: Annotated[
        str | None, _other("LABEL", "The class that --task anomaly is to detect.")
    ] = None,
    anomaly_validation: Annotated[
        str | None,
        _other(
            "KIND",
            "Select detectors on labelled validation graphs, or use fixed settings with "
            "unlabelled. Default: labelled.",
        ),
    ] = None,
    measure: Annotated[
        str | None, _other("WHAT", "Compare scores, timing or expressiveness. Default: scores.")
    ] = None,
    pairs: Annotated[
        str | None,
        _other(
            "WHICH",
            "The pairs that expressiveness counts: all, consecutive or classes. Default: all.",
        ),
    ] = None,
) -> None:
    """Search each method on each data set and fold, then rank the methods.

    \b
    cosgnn sweep demo --out runs/demo
    cosgnn sweep --methods cos-gin,gin --datasets MUTAG,BZR --out runs/pair
    """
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
        f"seed {study.seed}, split seed {study.split_seed}, {plan.study.repeats} per winner\n"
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
