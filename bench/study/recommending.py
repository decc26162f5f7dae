"""From a run to a study with one configuration for each method and data set."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from bench.run.destination import check_lasting
from bench.run.readers import open_run
from bench.run.record import Record
from bench.run.tables.studies import fixed_study, recommend, study_text
from bench.search.search import Search
from cosgnn.cache import atomic_write
from cosgnn.errors import InputError


def best_study(
    run: str | Path, *, out: str | Path | None = None, variant: str | None = None
) -> dict[str, Any]:
    """Return a study with one recommended configuration for each method and data set of a run.

    The choice is by validation scores alone. It has seen every fold, so the report of a rerun on
    the same graphs says that its scores are optimistic.

    Args:
        run: The `out` folder of a sweep.
        out: A YAML file to write the study to.
        variant: Which one to take, if a method has several.

    Example:
        >>> study = bench.best_study("runs/first")
        >>> study["per_dataset"]["demo-cycles"]["space"]["methods"]["wl"]
        {'depth': 3}
    """
    with open_run(run) as opened:
        record, searches = opened.record, opened.shown.searches
    rows = {name: _variant(record, name, variant) for name in record.methods}
    cells: dict[str, dict[str, list[Search]]] = defaultdict(lambda: defaultdict(list))
    for search in searches:
        if rows[search.key.method] == search.key.variant:
            cells[search.key.dataset][search.key.method].append(search)
    configs = {
        dataset: {method: recommend(folds) for method, folds in methods.items()}
        for dataset, methods in cells.items()
    }
    study = fixed_study(record, rows, configs)
    if out is not None:
        _write(study, out)
    return study


def _variant(record: Record, method: str, wanted: str | None) -> str:
    own = record.methods[method].variants
    if wanted is not None and wanted not in record.variants:
        raise InputError(f"The run has no variant {wanted!r}. Choose from: {[*record.variants]}.")
    if wanted in own or len(own) == 1:
        return wanted if wanted in own else own[0]
    choices = ", ".join(map(repr, own))
    raise InputError(f"{method} has several variants. Pass --variant with one of: {choices}.")


def _write(study: dict[str, Any], out: str | Path) -> None:
    check_lasting(out)
    path = Path(out).expanduser()
    text = study_text(study)
    if path.exists() and (path.is_dir() or path.read_bytes() not in (b"", text.encode())):
        raise InputError(f"{path} is already there, with other content. Give --out a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode())
