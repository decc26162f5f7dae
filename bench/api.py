"""`bench.sweep`: the command line's sweep, for scripts and notebooks."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, Never

from bench.display import Observer, show_progress
from bench.errors import SweepError
from bench.run.destination import check_lasting
from bench.run.notes import gpu_notes, obstacle_notes
from bench.run.predictions import Predictions
from bench.run.problems import Scope, find_problems
from bench.run.readers import open_run, read_record
from bench.run.recall import recorded_study
from bench.run.result import (
    FAILURE_COLUMNS,
    SweepResult,
    reading_notes,
    shortfalls,
    tables_stamp,
    write_report,
)
from bench.study.driver import drive
from bench.study.work import Work
from bench.tools.tracker import trackers_in_use
from bench.tools.tracking import LAST_SECONDS, Tracking, check_tracking, tracked
from search_spaces.study import Study, load_study

StudySource = str | Path | Mapping[str, Any] | None
Names = str | Sequence[str]
Label = str | int | float
TrackerName = Literal["tensorboard", "mlflow"]
_MEASURES = {
    "timing": "bench.measures.timing.study:run",
    "expressiveness": "bench.measures.expressiveness:run",
}
_REPORT_MODULES = ("reports.building", "reports.figures.gallery")
_TIME_UP = "Time is up, with {:,} fits to go. Run the same command again to go on."
_SUBJECTS = ("methods", "datasets")


def sweep(
    study: StudySource = None,
    *,
    out: str | Path,
    report: bool = True,
    retry_failed: bool = False,
    progress: bool = False,
    small: bool = False,
    methods: str | type | Sequence[str | type] | None = None,
    datasets: str | Path | Iterable[Any] | Mapping[str, Any] | None = None,
    task: str | None = None,
    measure: Literal["scores", "timing", "expressiveness"] | None = None,
    description: str | None = None,
    variants: Mapping[str, Any] | Sequence[Any] | None = None,
    vary: str | Sequence[str] | Mapping[str, Any] | None = None,
    per_dataset: Mapping[str, Mapping[str, Any]] | None = None,
    data_dir: str | Path | None = None,
    splits: str | Path | None = None,
    label_columns: Names | None = None,
    positive_class: Label | None = None,
    smiles_column: str | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    split_column: str | None = None,
    node_labels: Names | None = None,
    node_attributes: Names | None = None,
    edge_labels: Names | None = None,
    edge_attributes: Names | None = None,
    features: Literal["labels", "attributes", "both"] | None = None,
    edge_features: bool | None = None,
    cliques: bool | None = None,
    remove_edges: float | None = None,
    max_graphs: int | None = None,
    shift: str | None = None,
    anomalous_class: Label | None = None,
    anomaly_validation: Literal["labelled", "unlabelled"] | None = None,
    pairs: Literal["all", "consecutive", "classes"] | None = None,
    folds: int | None = None,
    split_seed: int | None = None,
    seed: int | None = None,
    metric: str | None = None,
    space: str | Path | Mapping[str, Any] | None = None,
    sampler: Literal["tpe", "random", "grid"] | None = None,
    portfolio: Sequence[Mapping[str, Any]] | None = None,
    trials: int | None = None,
    epochs: int | None = None,
    repeats: int | None = None,
    pruning: bool | None = None,
    max_parameters: int | str | None = None,
    precision: Literal["bf16", "tf32", "float32"] | None = None,
    chosen_on: Sequence[Mapping[str, str]] | None = None,
    reference: str | None = None,
    embeddings: bool | None = None,
    track: TrackerName | Sequence[TrackerName] | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    address: str | None = None,
    serial: bool | None = None,
    workers: int | None = None,
    cpus_per_bundle: float | None = None,
    gpus_per_bundle: float | None = None,
    time_limit: float | str | None = None,
    fit_timeout: float | str | None = None,
    **unknown: Never,
) -> SweepResult:
    """Run a study into the folder `out`, or go on with what that folder already holds.

    Each keyword from `methods` on is a study key, as `cosgnn sweep --help` describes them. It
    overrides that of `study`, unless it is None. If the calling process is already connected to
    Ray, the sweep uses that cluster.

    Args:
        study: A shipped study's name, a YAML file, or a mapping of the same keys.
        out: The run folder.
        report: Whether to write the report into `out`/report.
        retry_failed: Train again the fits that raised, ran out of memory or lost their worker.
        progress: Whether to show a progress display.
        small: Cut the study down to seconds.
        methods: Such as `["gin", "cos-gin", "my_model.py:Net"]`, or your own classes.
        datasets: Names, paths, or data sets in memory, best by name: `{"mine": graphs}`.
        track: The tools that record each fit as it ends.
        unknown: Refused, with the nearest key.

    Raises:
        InputError: The input is at fault. It is a `ValueError`.
        SweepError: The sweep could not go on. Finished fits are kept.
        KeyboardInterrupt: After the tables and the report; its notes say what they show.

    Example:
        >>> result = bench.sweep(
        ...     methods=["gin", "wl"], datasets=["demo-cycles"], small=True, out="runs/second"
        ... )
        >>> result.complete, sorted(set(result.results.method))
        (True, ['gin', 'wl'])
    """
    options = {key: value for key, value in locals().items() if key in Study.model_fields}
    options |= {"small": small, **unknown}
    check_lasting(out)
    folder = Path(out).expanduser()
    resolved = resolve_study(study, folder, options)
    with show_progress(progress) as observer:
        try:
            if runner := _MEASURES.get(resolved.measure):
                return resolve_name(runner)(resolved, folder, observer, report)
            with tracked(resolved, folder, observer) as tracking:
                return _sweep(resolved, folder, observer, tracking, report, retry_failed)
        except SystemExit as error:
            if error.code:
                raise
            raise SweepError(
                "A method called sys.exit before the study was done. Take that out of its code."
            ) from error


def resolve_study(source: StudySource, folder: Path, options: Mapping[str, Any]) -> Study:
    """Options that do not make a study by themselves amend the one that the folder holds."""
    whole = source is not None or all(options.get(key) is not None for key in _SUBJECTS)
    if not whole and (record := read_record(folder)):
        source = recorded_study(record) | {"track": trackers_in_use(folder)}
        if options.get("vary") is not None:
            del source["variants"]
    check_tracking(study := load_study(source, **options))
    return study


def _sweep(
    study: Study,
    folder: Path,
    observer: Observer,
    tracking: Tracking,
    with_report: bool,
    retry_failed: bool,
) -> SweepResult:
    preload = _REPORT_MODULES if with_report and not study.serial else ()
    before = tables_stamp(folder)
    try:
        work, tables = drive(tracking.in_time_left(study), folder, observer, retry_failed, preload)
    except KeyboardInterrupt as interrupt:
        if tables_stamp(folder) != before:
            with suppress(SweepError, OSError):  # The interrupt matters more to the caller.
                for line in _wind_up(folder, with_report):
                    interrupt.add_note(line)
            for line in tracking.finish(LAST_SECONDS):
                interrupt.add_note(line)
        raise
    import pandas as pd

    from bench.measures.embeddings import update_embeddings

    unpictured = update_embeddings(work, tables.shown.searches, folder, observer)
    scope = Scope(work.record, work.searches, work.asked, [*work.plan.ensembles], [*work.data])
    problems = list(find_problems(scope, tables.results, tables.failures, tables.shown, _TIME_UP))
    report = None
    if with_report:
        observer.preparing("Writing the report", 0, 0)
        try:
            report = write_report(folder)
        except SweepError:
            if len(tables.results) or not problems:
                raise
    description = tables.describe(work.record)
    return SweepResult(
        folder=folder,
        results=tables.results,
        fits=tables.fits,
        failures=pd.DataFrame(tables.failures, columns=FAILURE_COLUMNS),
        report=report,
        problems=problems,
        notes=[*notes(work), *unpictured, *shortfalls(description), *tracking.finish()],
        reached=tables.shown.reached,
        failed_fits=tables.failed_fits,
        _predictions=Predictions(folder.absolute(), work.record, tables.shown),
        _stamp=tables_stamp(folder),
    )


def _wind_up(folder: Path, with_report: bool) -> Iterator[str]:
    """Bring the rest of an interrupted run up to its tables, quickly and so without figures."""
    description = json.loads((folder / "run.json").read_bytes())
    if description["state"] == "running":  # A second Ctrl-C broke in before they were written.
        return
    yield from shortfalls(description)
    if (folder / "embeddings.csv").exists():
        from bench.measures.embeddings import drop_former_winners

        with open_run(folder) as run:
            drop_former_winners(run.shown.searches, folder)
    if with_report:
        write_report(folder, figures=False)
        yield f"Report: {folder / 'report' / 'index.html'}"


def notes(work: Work) -> Iterator[str]:
    """What the user should know about a study, finished or not."""
    asked = work.asked
    if faults := Counter(outcome.status for search in asked for outcome in search.unusable):
        counts = ", ".join(f"{n:,} {status.replace('_', ' ')}" for status, n in faults.items())
        yield f"Some fits gave no score ({counts}). `cosgnn status` gives their reasons."
    yield from work.revisions.notes
    if kept := work.plan.kept_spaces:
        yield f"The shipped space has changed, and the run keeps its own for {', '.join(kept)}."
    yield from obstacle_notes(work.record)
    yield from gpu_notes(work.record)
    if work.plan.study.splits:
        for name, item in work.data.items():
            if item.split_kind != "published":
                folds = f"{len(item.splits)} {item.split_kind} folds"
                own = folds if len(item.splits) > 1 else f"its {item.split_kind} split"
                yield f"{name} has no split file, so it uses {own}."
    if len(asked) < len(work.searches):
        lacking = sum(s.remaining for s in work.searches) - sum(s.remaining for s in asked)
        yield "The run keeps its earlier methods, variants and data sets."
        if lacking:
            yield f"At this budget they lack {lacking:,} fits: run `cosgnn sweep --out RUN`."
    if earlier := [name for name, item in work.data.items() if item.version < 2]:
        yield (
            f"The run keeps the classes, splits and metric of {', '.join(earlier)} from an earlier "
            "release. CHANGELOG.md says where those were wrong; a new --out gets today's."
        )
    yield from reading_notes(work.record, work.data)
