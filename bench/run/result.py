"""What `bench.sweep` and `bench.load_run` return."""

import json
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import reports
from bench.errors import SweepError
from bench.run.folder import is_run
from bench.run.notes import gpu_notes, obstacle_notes
from bench.run.predictions import Predictions
from bench.run.problems import Scope, find_problems
from bench.run.readers import open_run
from bench.run.record import Record
from cosgnn.errors import InputError
from reports.sources.shortfalls import reached_sentences, timed_out_notes

if TYPE_CHECKING:
    import pandas as pd

    from reports.render.notebook import Figures

FAILURE_COLUMNS = ["method", "variant", "dataset", "fold", "status", "reason"]
_SCORE_FILES = ("results.csv", "timing.csv")


@dataclass(frozen=True, kw_only=True, eq=False)
class SweepResult:
    """A run as it stood when `sweep` ended or `load_run` read it. A notebook shows its table."""

    folder: Path
    results: "pd.DataFrame" = field(repr=False)
    """A row for each test score, as in results.csv; for a timing study, as in timing.csv."""
    fits: "pd.DataFrame" = field(repr=False)
    """A row for each searched configuration, with validation scores, as in fits.csv."""
    failures: "pd.DataFrame" = field(repr=False)
    """A row for each search that found no usable fit or does not apply, with the reason."""
    report: "reports.Report | None" = field(repr=False)
    """Ranks, tests and their text; None after `report=False`."""
    problems: list[str]
    """Why a score that was asked for is missing; empty if none is."""
    notes: list[str]
    reached: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    """By data set, the `trials` and `repeats` that its scores have, as in run.json."""
    failed_fits: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """For each method and data set with fits that gave no score: counts and reasons."""
    _predictions: Predictions | None = field(default=None, repr=False)
    _stamp: tuple[int, int] | None = field(default=None, repr=False)

    @property
    def complete(self) -> bool:
        return not self.problems

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """The ranking as numbers, best first: each data set's mean test score, and the rank."""
        return self._analysis.numbers()

    @property
    def cells(self) -> "pd.DataFrame":
        """A row for each method, data set and metric: mean, std, folds, and if it is ranked."""
        from reports.render.frames import cells_frame

        return cells_frame(self._analysis)

    @cached_property
    def figures(self) -> "Figures":
        """The report's figures by name. A notebook shows one of them, or all."""
        from reports.figures.gallery import draw_figures
        from reports.render.notebook import Figures, InlineImage

        self._check_unchanged()
        images = draw_figures(self._analysis)
        return Figures({image.name: InlineImage(**vars(image)) for image in images})

    def predictions(
        self,
        method: str,
        dataset: str,
        *,
        variant: str = "",
        seed: int | None = None,
        selected_on: str | None = None,
    ) -> "pd.DataFrame":
        """Return the predictions behind a row of the leaderboard, with a row for each test graph.

        The columns are `row` (in the source, from 0), `id`, `graph` (its index among those that
        the run used), `fold`, `split`, `label`, `prediction`, and the probabilities or the anomaly
        score. With several label columns, each has `label(NAME)` and `prediction(NAME)`.

        Args:
            method: Its name in the run, which may be `auto`.
            dataset: Its name in the run.
            variant: The variant's name, if the study has variants.
            seed: As in `results`; by default that of the search.
            selected_on: One of several validation sets; by default the first.

        Example:
            >>> table = bench.load_run("runs/first").predictions("gin", "demo-cycles")
            >>> list(table.columns)
            ['row', 'id', 'graph', 'fold', 'split', 'label', 'prediction', 'p(3-4)', 'p(5-6)']
        """
        if not self._predictions:
            raise InputError(f"{self.folder} holds no predictions. Only a sweep's ledger has them.")
        return self._predictions.table(method, dataset, variant, seed, selected_on)

    @cached_property
    def _analysis(self) -> "reports.Report":
        if self.report:
            return self.report
        self._check_unchanged()
        return _analyse(self.folder)

    def _check_unchanged(self) -> None:
        if self._stamp and self._stamp != tables_stamp(self.folder):
            raise InputError(f"{self.folder} has changed since. Read it again with bench.load_run.")

    def _repr_html_(self) -> str:
        from reports.render.notebook import render_html

        try:
            table, notes = self._analysis.score_tables[0], self._analysis.notes
        except InputError as error:
            return render_html(None, [*self.problems, str(error)])
        unsaid = (note for note in notes if note not in table.caption)
        return render_html(table, [*self.problems, *unsaid], self._analysis.verdict)


def load_run(folder: str | Path) -> SweepResult:
    """Read a run, finished or not, and return what `bench.sweep` returns. It writes nothing there.

    Args:
        folder: The `out` folder of a sweep. It needs neither its data sets nor its methods' code.

    Example:
        >>> run = bench.load_run("runs/first")
        >>> run.complete, sorted(run.leaderboard["Method"])
        (True, ['gin', 'wl'])
        >>> bool(run.leaderboard["demo-cycles"].between(0, 1).all())
        True
    """
    import pandas as pd

    from bench.run.tables.current import fresh_tables, state_of_tables
    from reports.csv_text import read_csv

    folder = Path(folder).expanduser().resolve()
    if not is_run(folder) and any((folder / name).exists() for name in _SCORE_FILES):
        return _from_tables_alone(folder)
    stamp, source = tables_stamp(folder), folder
    with open_run(folder) as run:
        if not state_of_tables(folder)[1]:
            scratch = tempfile.TemporaryDirectory(prefix="cosgnn-run-")
            stamp, source = None, fresh_tables(run, folder, Path(scratch.name))
    report, record = _analyse(source), run.record
    if source != folder:
        weakref.finalize(report, scratch.cleanup)  # The figures read the tables later.
    description = json.loads((source / "run.json").read_bytes())
    results, failures = read_csv(source / "results.csv"), description["failures"]
    notes = [*obstacle_notes(record), *gpu_notes(record), *reading_notes(record, record.datasets)]
    unfinished = "The run has {:,} fits to go. `cosgnn sweep --out RUN` goes on with a stopped one."
    scope = Scope(record, run.searches, run.searches, [*record.ensembles], [*record.datasets])
    return SweepResult(
        folder=folder,
        results=results,
        fits=read_csv(source / "fits.csv"),
        failures=pd.DataFrame(failures, columns=FAILURE_COLUMNS),
        report=report,
        problems=list(find_problems(scope, results, failures, run.shown, unfinished)),
        notes=notes + shortfalls(description),
        reached=run.shown.reached,
        failed_fits=description.get("failed_fits", []),
        _predictions=Predictions(folder, record, run.shown),
        _stamp=stamp,
    )


def _from_tables_alone(folder: Path) -> SweepResult:
    """A study of timing or expressiveness, or a run that was passed on without its ledger."""
    import pandas as pd

    from reports.csv_text import read_csv

    report = _analyse(folder)
    record = report.sources[0].record
    scores = next(path for name in _SCORE_FILES if (path := folder / name).exists())
    results = read_csv(scores)
    failures = pd.DataFrame(record.get("failures", []), columns=FAILURE_COLUMNS)
    if "status" in results:
        cells = results.drop_duplicates(["method", "dataset"])
        failures = cells[cells.status != "ok"].reindex(columns=FAILURE_COLUMNS)
    failed = failures[failures.status == "failed"].itertuples()
    problems = [f"{cell.method} on {cell.dataset} failed: {cell.reason}" for cell in failed]
    if record.get("state", "complete") != "complete":
        problems.append("The run was not finished when these tables were written.")
    return SweepResult(
        folder=folder,
        results=results,
        fits=read_csv(fits) if (fits := folder / "fits.csv").exists() else pd.DataFrame(),
        failures=failures,
        report=report,
        problems=list(dict.fromkeys(problems)),
        notes=[],
        reached=record.get("reached", {}),
        failed_fits=record.get("failed_fits", []),
    )


def _analyse(folder: Path) -> "reports.Report":
    from reports.options import Options
    from reports.result import analyse

    return analyse([folder], Options())


def tables_stamp(folder: Path) -> tuple[int, int] | None:
    """Changes whenever the tables are written."""
    with suppress(OSError):
        status = (folder / "run.json").stat()
        return status.st_ino, status.st_mtime_ns
    return None


def reading_notes(record: Record, datasets: Iterable[str]) -> Iterator[str]:
    for name in datasets:
        about = record.datasets[name]
        yield from (f"{name}: {note}" for note in about.notes)
        yield from (f"{name}: {heading}: {line}." for heading, line in about.reading.items())


def shortfalls(description: dict[str, Any]) -> list[str]:
    return [*reached_sentences(description), *timed_out_notes(description)]


def write_report(folder: Path, figures: bool = True) -> "reports.Report":
    """A study's own report. The study was sound, so a fault here is never the input's."""
    try:
        return reports.build([folder], folder / "report", figures=figures)
    except (OSError, reports.InputError) as error:
        raise SweepError(f"The results are in {folder}, but not the report: {error}") from error
