"""`bench.sweep`: the command line's sweep, for scripts and notebooks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import reports
from bench.display import Observer, show_progress
from bench.driver import drive
from bench.errors import SweepError
from bench.fits import row_label
from bench.result import FAILURE_COLUMNS, SweepResult
from bench.store.readers import read_record
from bench.store.recall import recorded_study
from bench.store.record import gpu_notes, obstacle_notes
from bench.work import Work
from cosgnn.data.options import DATA_VERSION
from search_spaces.study import Study, load_study

StudySource = str | Path | Mapping[str, Any] | None
_MEASURES = {
    "timing": "bench.experiments.timing:run",
    "expressiveness": "bench.experiments.expressiveness:run",
}
_REPORT_MODULES = ("reports.building", "reports.figures.gallery")
_SUBJECTS = ("methods", "datasets")


def sweep(
    study: StudySource = None,
    *,
    out: str | Path,
    report: bool = True,
    retry_failed: bool = False,
    progress: bool = False,
    **options: Any,
) -> SweepResult:
    """Run a study into the folder `out`, or go on with what that folder already holds.

    If the calling process is already connected to Ray, the sweep uses that cluster.

    Args:
        study: A shipped study's name, a YAML file, or a mapping of the same keys.
        report: Whether to write the report into `out`/report.
        retry_failed: Train again the fits that raised, ran out of memory or lost their worker.
        progress: Whether to show a progress display.
        options: Study keys, such as `methods=["gin", "cos-gin"]`; they override those of `study`.
            `datasets` also takes data sets in memory, best by name: `{"mine": graphs}`.
            `small=True` cuts the study down to seconds.

    Raises:
        ValueError: The input is at fault (an `InputError` of one of the packages).
        SweepError: The sweep could not go on. Finished fits are kept.
    """
    folder = Path(out).expanduser()
    resolved = resolve_study(study, folder, options)
    with show_progress(progress) as observer:
        if resolved.measure in _MEASURES:
            return resolve_name(_MEASURES[resolved.measure])(resolved, folder, observer, report)
        return _sweep(resolved, folder, observer, report, retry_failed)


def resolve_study(source: StudySource, folder: Path, options: Mapping[str, Any]) -> Study:
    """Options that do not make a study by themselves amend the one that the folder holds."""
    whole = source is not None or all(options.get(key) is not None for key in _SUBJECTS)
    if not whole and (record := read_record(folder)):
        source = recorded_study(record)
        if options.get("vary") is not None:
            del source["variants"]
    return load_study(source, **options)


def _sweep(
    study: Study, folder: Path, observer: Observer, with_report: bool, retry_failed: bool
) -> SweepResult:
    preload = _REPORT_MODULES if with_report and not study.serial else ()
    work, tables = drive(study, folder, observer, retry_failed, preload)
    import pandas as pd

    from bench.experiments.embeddings import update_embeddings

    unpictured = update_embeddings(work, folder, observer)
    report = None
    if with_report and (len(tables.results) or tables.failures):
        observer.preparing("Writing the report", 0, 0)
        try:
            report = reports.build([folder], folder / "report")
        except (OSError, reports.InputError) as error:
            if len(tables.results):
                raise SweepError(
                    f"The results are in {folder}, but not the report: {error}"
                ) from error
    return SweepResult(
        folder=folder,
        results=tables.results,
        fits=tables.fits,
        failures=pd.DataFrame(tables.failures, columns=FAILURE_COLUMNS),
        report=report,
        problems=list(_problems(work, tables.failures)),
        notes=[*notes(work), *unpictured],
    )


def _problems(work: Work, failures: list[dict[str, Any]]) -> Iterator[str]:
    cells: dict[tuple[str, str], list[str]] = {}
    for failure in failures:
        row = (failure["method"], failure["variant"])
        asked = row in work.plan.rows and failure["dataset"] in work.data
        if asked and failure["status"] == "failed":
            cells.setdefault((row_label(*row), failure["dataset"]), []).append(failure["reason"])
    for (method, dataset), reasons in cells.items():
        folds = len(work.data[dataset].splits)
        yield f"{method} on {dataset} failed in {len(reasons)} of {folds} folds: {reasons[0]}"
    if cells:
        yield "Once the cause is fixed, run the same command with --retry-failed."
    if remaining := sum(search.remaining for search in work.asked):
        yield f"Time is up, with {remaining:,} fits to go. Run the same command again to go on."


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
    if earlier := [name for name, item in work.data.items() if item.version < DATA_VERSION]:
        yield (
            f"The run keeps the classes, splits and metric of {', '.join(earlier)} from an earlier "
            "release. CHANGELOG.md says where those were wrong; a new --out gets today's."
        )
    for name, item in work.data.items():
        yield from (f"{name}: {note}" for note in item.dataset.notes)
        yield from (f"{name}: {heading}: {line}." for heading, line in item.reading.items())
