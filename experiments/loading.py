"""Loading a TU data set, against the first load of PyG's TUDataset.

Both read the same unpacked NAME/raw folder, with all features, and write their caches.
"""

import os
import time
import zipfile
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from torch_geometric.datasets import TUDataset

from cosgnn.data.loading import available_datasets, load_dataset
from experiments.structure import PAPER_SETS, QUICK_SETS
from experiments.table import Row


def measure(data_dir: Path, quick: bool) -> list[Row]:
    archives = available_datasets(data_dir)
    names = QUICK_SETS if quick else PAPER_SETS
    _seconds_to_load(names[0], archives[names[0]])  # Lets both sides finish their lazy imports.
    rows = []
    for name in names:
        # A small set loads in milliseconds, which one pause of the machine would swamp.
        repeats = 5 if Path(archives[name]).stat().st_size < 1 << 20 else 1
        runs = [_seconds_to_load(name, archives[name]) for _ in range(repeats)]
        first, cached, theirs = map(median, zip(*runs, strict=True))
        rows.append(Row("loading a TU set", "PyG's TUDataset, first load", name, first, theirs))
        if name == names[-1]:
            rows.append(Row("loading a TU set from the cache", "", name, cached, None))
    return rows


def _seconds_to_load(name: str, archive: str) -> tuple[float, float, float]:
    """Our first load, our second, and PyG's first."""
    with TemporaryDirectory() as root, patch.dict(os.environ, COSGNN_CACHE=f"{root}/cache"):
        raw = Path(root, name, "raw")
        raw.mkdir(parents=True)
        with zipfile.ZipFile(archive) as members:
            for member in members.namelist():
                if member.endswith(".txt"):
                    (raw / Path(member).name).write_bytes(members.read(member))
        ours = partial(load_dataset, raw)
        theirs = partial(TUDataset, root, name, use_node_attr=True, use_edge_attr=True)
        with redirect_stderr(StringIO()):
            return _seconds(ours), _seconds(ours), _seconds(theirs)


def _seconds(load: Callable[[], object]) -> float:
    start = time.perf_counter()
    load()
    return time.perf_counter() - start
