"""The terminal: one live progress line, and tables. Users' text is never read as markup."""

import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from bench.execution.pools import Totals

LOG_SECONDS = 30
"""Between progress lines in a log file."""
NOTEBOOK_SECONDS = 0.5


class Observer:
    """Keeps how a sweep is going. Any thread may tell it or read it."""

    def __init__(self, visible: bool = False) -> None:
        self._visible = visible
        self._activity: tuple[str, int, int] | None = ("Preparing", 0, 0)
        self._totals: Totals | None = None
        self.on_training: list[Callable[[], None]] = []
        """Called once the run's ledger is ready for its fits."""

    def announce(self, lines: Iterable[str]) -> None:
        """Text that stays, above the progress line."""
        if self._visible:
            say("\n".join([*lines, ""]))

    def preparing(self, activity: str, done: int, total: int) -> None:
        self._activity = (activity, done, total)

    def training(self, totals: "Totals", device: str) -> None:
        self._device, self._started = device, time.monotonic()
        self._totals = totals
        self._activity = None
        for listener in self.on_training:
            listener()

    def state(self) -> tuple[str, int, int]:
        """A line of text, and the work done and planned."""
        activity, totals = self._activity, self._totals
        if activity or not totals:
            return activity or ("", 0, 0)
        done = totals.planned - totals.remaining
        elapsed = time.monotonic() - self._started
        parts = [f"{done:,}/{totals.planned:,} fits on {self._device}"]
        if totals.remaining and not totals.running:
            parts.append("waiting for a worker")
        if totals.failed:
            parts.append(f"{totals.failed:,} failed")
        parts.append(f"{timedelta(seconds=round(elapsed))} elapsed")
        if (left := totals.seconds_left()) is not None:
            parts.append(f"about {timedelta(seconds=round(left))} remaining")
        return ", ".join(parts), done, totals.planned


@contextmanager
def show_progress(visible: bool = True) -> Iterator[Observer]:
    """A live line on a terminal or in a notebook; in a job's log, a plain line now and then."""
    observer, console = Observer(visible), Console(stderr=True)
    if console.is_jupyter:
        # Optuna imports tqdm, which asks for widgets that nothing here would use.
        warnings.filterwarnings("ignore", "IProgress not found")
    if not visible:
        yield observer
    elif console.is_jupyter:
        from IPython.display import Pretty, display

        # Rich's live display would need ipywidgets.
        line = display(Pretty(observer.state()[0]), display_id=True)
        try:
            with _every(NOTEBOOK_SECONDS, lambda: line.update(Pretty(observer.state()[0]))):
                yield observer
        finally:
            line.update(Pretty(""))
    elif console.is_interactive:
        with Live(console=console, transient=True, get_renderable=lambda: _bar(observer)):
            yield observer
    else:
        with _every(LOG_SECONDS, lambda: say(observer.state()[0], stderr=True)):
            yield observer


@contextmanager
def _every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            action()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _bar(observer: Observer) -> RenderableType:
    text, done, total = observer.state()
    line = Table.grid(padding=(0, 1))
    line.add_row(ProgressBar(total or None, done, width=14), Text(text, no_wrap=True))
    return line


def say(text: str, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr).print(Text(text, style), soft_wrap=True)


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Columns that do not fit the terminal go on in a further table, beside the first column."""
    lines = [[str(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
    if not lines:
        return
    terminal = Console()
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    pages = [[0]]
    for column in range(1, len(widths)):
        used = sum(widths[index] for index in pages[-1])
        if terminal.is_terminal and len(pages[-1]) > 2 and used + widths[column] > terminal.width:
            pages.append([0])
        pages[-1].append(column)
    console = terminal if terminal.is_terminal else Console(width=sum(widths))
    for page in pages:
        table = Table(
            box=box.SIMPLE_HEAD, show_header=bool(header), show_edge=False, pad_edge=False
        )
        for column in page:
            table.add_column(Text(lines[0][column]), overflow="fold")
        for line in lines[bool(header) :]:
            table.add_row(*(Text(line[column]) for column in page))
        console.print(table, *([""] if page is not pages[-1] else []))
