"""`bench.sweep`: the command line's sweep, for scripts and notebooks."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bench.display import Observer, show_progress
from bench.errors import SweepError
from bench.run.destination import check_lasting
from bench.run.notes import gpu_notes, obstacle_notes
from bench.run.readers import open_run, read_record
from bench.run.recall import recorded_study
from bench.run.result import FAILURE_COLUMNS, SweepResult, write_report
from bench.study.driver import drive
from bench.study.problems import find_problems
from bench.study.work import Work
from cosgnn.data.options import DATA_VERSION
from reports.sources.shortfalls import reached_sentences, timed_out_notes
from search_spaces.study import Study, load_study

StudySource = str | Path | Mapping[str, Any] | None
_MEASURES = {
    "timing": "bench.measures.timing.study:run",
    "expressiveness": "bench.measures.expressiveness:run",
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
        out: The run folder.
        report: Whether to write the report into `out`/report.
        retry_failed: Train again the fits that raised, ran out of memory or lost their worker.
        progress: Whether to show a progress display.
        options: Study keys, such as `methods=["gin", "cos-gin"]`; they override those of `study`.
            `datasets` also takes data sets in memory, best by name: `{"mine": graphs}`.
            `small=True` cuts the study down to seconds.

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
    check_lasting(out)
    folder = Path(out).expanduser()
    resolved = resolve_study(study, folder, options)
    with show_progress(progress) as observer:
        try:
            if measure := _MEASURES.get(resolved.measure):
                return resolve_name(measure)(resolved, folder, observer, report)
            return _sweep(resolved, folder, observer, report, retry_failed)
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
        source = recorded_study(record)
        if options.get("vary") is not None:
            del source["variants"]
    return load_study(source, **options)


def _sweep(
    study: Study, folder: Path, observer: Observer, with_report: bool, retry_failed: bool
) -> SweepResult:
    preload = _REPORT_MODULES if with_report and not study.serial else ()
    before = _written(folder)
    try:
        work, tables = drive(study, folder, observer, retry_failed, preload)
    except KeyboardInterrupt as interrupt:
        if _written(folder) != before:
            with suppress(SweepError, OSError):  # The interrupt matters more to the caller.
                for line in _wind_up(folder, with_report):
                    interrupt.add_note(line)
        raise
    import pandas as pd

    from bench.measures.embeddings import update_embeddings

    unpictured = update_embeddings(work, tables.shown.searches, folder, observer)
    problems, report = list(find_problems(work, tables)), None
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
        notes=[*notes(work), *unpictured, *_shortfalls(description)],
        reached=tables.shown.reached,
        failed_fits=tables.failed_fits,
    )


def _written(folder: Path) -> tuple[int, int] | None:
    """Changes whenever the tables are written."""
    with suppress(OSError):
        status = (folder / "run.json").stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _wind_up(folder: Path, with_report: bool) -> Iterator[str]:
    """Bring the rest of an interrupted run up to its tables, quickly and so without figures."""
    description = json.loads((folder / "run.json").read_bytes())
    if description["state"] == "running":  # A second Ctrl-C broke in before they were written.
        return
    yield from _shortfalls(description)
    if (folder / "embeddings.csv").exists():
        from bench.measures.embeddings import drop_former_winners

        with open_run(folder) as run:
            drop_former_winners(run.shown.searches, folder)
    if with_report:
        write_report(folder, figures=False)
        yield f"Report: {folder / 'report' / 'index.html'}"


def _shortfalls(description: dict[str, Any]) -> list[str]:
    return [*reached_sentences(description), *timed_out_notes(description)]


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
