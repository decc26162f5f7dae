"""Make a new ledger of what is intact in a damaged one, and set the old files aside."""

import io
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from bench.fits import Arrays, Outcome, SearchKey, unpack
from bench.run.record import Record
from bench.run.storage.faults import Damaged
from bench.run.storage.ledger import (
    LEDGER,
    TABLES,
    open_ledger,
    parse_outcome,
    parse_record,
)
from bench.run.storage.pages import Cell, Pages
from bench.run.storage.retention import kept_sets, needed_sets
from bench.run.storage.schema import (
    FIT_COLUMNS,
    FORMAT_VERSION,
    KINDS,
    Row,
    arrays_are_intact,
    is_intact,
)

ASIDE, PARTIAL = "damaged-", ".salvaged.sqlite"
_SHOWN = 5


class Remains:
    """The intact rows of a damaged ledger."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._arrays: dict[int, list[Cell]] = defaultdict(list)
        found: dict[int, dict[str, list[Row]]] = {1: defaultdict(list), 2: defaultdict(list)}
        for cell, rowid, values in pages.rows():
            if len(values) == 2 and values[0] is None and isinstance(values[1], bytes):
                self._arrays[rowid].append(cell)
            elif len(values) >= 2:
                table, row = _as_row(rowid, values)
                version = 1 if len(row) == len(KINDS[table]) else 2
                if is_intact(table, row, version):
                    found[version][table].append(row)
        # Rows without checksums count only in a ledger that has none.
        self._rows = found[2] or found[1]

    @property
    def record(self) -> Record | None:
        rows = self._rows["run"]
        return parse_record(rows[0][1]) if len(rows) == 1 else None

    @property
    def datasets(self) -> dict[str, bytes]:
        return {row[0]: row[1] for row in self._rows["datasets"]}

    def fits(self, record: Record) -> Iterator[tuple[Row, bytes]]:
        """Those whose row and arrays are both intact, in the order of their searches."""
        rows = set(self._rows["fits"])
        claims = Counter(claim for row in rows for claim in (row[0], row[1:7]))
        kept: dict[SearchKey, list[Outcome]] = defaultdict(list)
        for row in sorted(rows, key=lambda row: tuple(row[1:7])):
            outcome, arrays = parse_outcome(row), self._fit_arrays(row)
            unique = claims[row[0]] == claims[row[1:7]] == 1
            if not (arrays and unique and outcome.search.dataset in record.datasets):
                continue
            # A large fit has no predictions if others beat it. If those are lost, it may be needed.
            needed = needed_sets(outcome, kept[outcome.search], record)
            if kept_sets(unpack(arrays)).issuperset(needed):
                kept[outcome.search].append(outcome)
                yield row[: len(FIT_COLUMNS)], arrays

    def _fit_arrays(self, row: Row) -> bytes | None:
        expected = row[len(FIT_COLUMNS)] if len(row) > len(FIT_COLUMNS) else None
        candidates = (self._pages.row(cell)[1][1] for cell in self._arrays[row[0]])
        return next((arrays for arrays in candidates if arrays_are_intact(arrays, expected)), None)


def surviving_record(folder: Path) -> Record | None:
    """The record that a salvage would keep. It writes nothing."""
    with _remains(folder) as remains:
        return remains.record or published_record(folder)


def published_record(folder: Path) -> Record | None:
    """The record in run.json, if that is a sweep's."""
    try:
        return parse_record((folder / "run.json").read_bytes())
    except OSError:
        return None


def salvage(folder: Path, damage: Damaged) -> str:
    """Replace the ledger, and say what was lost. If this is cut short, it can start again."""
    partial = folder / PARTIAL
    _remove(partial)
    try:
        with _remains(folder) as remains:
            account = _rebuild(folder, remains)
        aside = next(path for n in count(1) if not (path := folder / f"{ASIDE}{n}").exists())
        message = (
            f"{damage.path} was damaged: {damage.cause}. {account} "
            f"What the folder held is kept in {aside}."
        )
        _set_aside(folder, aside, message)
        (folder / f"{LEDGER}-journal").unlink(missing_ok=True)
        if partial.exists():
            partial.replace(folder / LEDGER)
        else:
            for path in (*_tables(folder), folder / LEDGER):
                path.unlink(missing_ok=True)
            partial.touch()
            partial.replace(folder / LEDGER)
    finally:
        _remove(partial)
    return message


def _rebuild(folder: Path, remains: Remains) -> str:
    if not (record := remains.record or published_record(folder)):
        return "Neither it nor run.json says how its fits were made, so the run starts afresh."
    datasets = {k: v for k, v in remains.datasets.items() if k in record.datasets}
    read_again = dict(_read_again(record, record.datasets.keys() - datasets.keys()))
    with open_ledger(folder, PARTIAL) as ledger:
        ledger.write_record(record.but(format_version=FORMAT_VERSION), read_again)
        ledger.restore(datasets.items(), remains.fits(record))
        outcomes = ledger.outcomes()
    lacking: Counter[str] = Counter()
    for search in record.searches(outcomes):
        held = [o for o in outcomes.get(search.key, ()) if o.number < search.trials]
        if not search.finished:
            lacks = max(search.planned - len(held), len(search.open))
            lacking[f"{search.key.label} on {search.key.dataset}"] += lacks
    cells = [f"{n:,} of {cell}" for cell, n in lacking.most_common(_SHOWN)]
    cells += ["..."] * (len(lacking) > _SHOWN)
    return (
        ("" if remains.record else "run.json stands in for its description of the run. ")
        + f"Intact fits: {sum(map(len, outcomes.values())):,}. "
        + f"Lost or not yet trained: {lacking.total():,}"
        + (f" ({', '.join(cells)})." if cells else ".")
    )


def _read_again(record: Record, names: set[str]) -> Iterator[tuple[str, Arrays]]:
    """Labels and splits from their sources. The sweep itself stores those that it is given."""
    for name in sorted(names):
        from bench.run.recall import training_data

        with suppress(ValueError, OSError):
            yield name, training_data(record, name).arrays()


def _set_aside(folder: Path, aside: Path, message: str) -> None:
    """The files also stay where they are, until the sweep replaces them."""
    aside.mkdir()
    try:
        for path in (*_tables(folder), *folder.glob(f"{LEDGER}-journal")):
            shutil.copyfile(path, aside / path.name)
        if (folder / "report").is_dir():
            shutil.copytree(folder / "report", aside / "report", copy_function=shutil.copyfile)
        (aside / "note.txt").write_text(f"{message}\n", encoding="utf-8")
        if (folder / LEDGER).exists():
            try:
                os.link(folder / LEDGER, aside / LEDGER)  # A link takes no space.
            except OSError:
                shutil.copyfile(folder / LEDGER, aside / LEDGER)
    except BaseException:
        shutil.rmtree(aside, ignore_errors=True)
        raise


def _tables(folder: Path) -> list[Path]:
    names = (*(f"{name}.csv" for name in TABLES), "embeddings.csv", "run.json")
    return [folder / name for name in names if (folder / name).is_file()]


def _remove(ledger: Path) -> None:
    for path in (ledger, Path(f"{ledger}-journal")):
        path.unlink(missing_ok=True)


@contextmanager
def _remains(folder: Path) -> Iterator[Remains]:
    path = folder / LEDGER
    with path.open("rb") if path.exists() else io.BytesIO() as file:
        yield Remains(Pages(file))


def _as_row(rowid: int, values: list[object]) -> tuple[str, Row]:
    """A page does not name its table. It holds NULL for an id, and whole reals as integers."""
    if isinstance(values[0], str):
        return "datasets", tuple(values)
    table = "run" if len(values) <= 3 else "fits"
    values[0] = rowid
    for index, kind in enumerate(KINDS[table][: len(values)]):
        if kind is float and isinstance(value := values[index], int):
            values[index] = float(value)
    return table, tuple(values)
