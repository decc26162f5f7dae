"""Gives readers fresh tables in place of those that are out of date."""

import json
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bench.run.folder import check_ledger, is_run
from bench.run.readers import OpenRun, open_run
from bench.run.storage.faults import Damaged
from bench.run.storage.ledger import TABLES
from bench.run.tables.writing import make_tables, task_metrics, write_tables


def current_tables(sources: Iterable[Path], scratch: Path) -> Iterator[Path]:
    """The sources, with fresh tables in `scratch` in place of those that are out of date."""
    for index, source in enumerate(sources):
        state, is_current = state_of_tables(source)
        try:
            if is_run(source) and is_current:
                check_ledger(source)
            elif is_run(source):
                with open_run(source) as run:
                    source = fresh_tables(run, source, scratch / str(index))
        except Damaged as damage:
            if state == "running":
                raise
            warnings.warn(f"{damage} This report is of the tables beside it.", stacklevel=1)
        yield source


def fresh_tables(run: OpenRun, folder: Path, scratch: Path) -> Path:
    """Write the tables of the run in `folder` into one of the same name in `scratch`."""
    (copy := scratch / folder.resolve().name).mkdir(parents=True)
    write_tables(copy, make_tables(run), run.record, state_of_tables(folder)[0])
    with suppress(FileNotFoundError):
        shutil.copyfile(folder / "embeddings.csv", copy / "embeddings.csv")
    return copy


def state_of_tables(folder: Path) -> tuple[str, bool]:
    """The state that they were written in, and whether they are current.

    They are not if the driver is live or was killed, or if they lack a later metric or table.
    """
    with suppress(OSError, ValueError, KeyError):
        about = json.loads((folder / "run.json").read_bytes())
        if (folder / "results.csv").is_file():
            lacking = task_metrics(about["study"]["task"]).keys() - about["metrics"]
            whole = all((folder / f"{name}.csv").is_file() for name in TABLES)
            return about["state"], about["state"] != "running" and whole and not lacking
    return "running", False
