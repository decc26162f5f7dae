"""Studies, commands and comparisons that the tests of sweeps share."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from pandas.testing import assert_frame_equal

import bench
from bench.run.readers import open_run
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import stratified_folds
from cosgnn.errors import InputError
from reports.csv_text import read_csv

ROOT = Path(__file__).parents[2]
TOYS = Path(__file__).with_name("toys.py")
ALPHA, BETA = f"{TOYS}:alpha", f"{TOYS}:beta"
TOY_STUDY = {
    "methods": [ALPHA],
    "datasets": ["demo-cycles"],
    "folds": 3,
    "trials": 12,
    "epochs": 20,
    "space": {"x": list(range(8)), "y": {"low": 0, "high": 9}},
}
# Like the installed script, and unlike plain `python -c`, it leaves "." off the import path.
COSGNN = [sys.executable, "-P", "-c", "from bench.cli import main; main()"]
PATIENCE = 180


def toy_sweep(out, **changes):
    return bench.sweep(TOY_STUDY, out=out, **{"serial": True, "report": False} | changes)


def write_study(path, **changes):
    path.write_text(yaml.safe_dump(TOY_STUDY | changes))
    return path


def scores(folder, name="results.csv"):
    """A run's table without its timings, in a fixed order."""
    frame = read_csv(Path(folder) / name)
    frame = frame.drop(columns=[column for column in frame if column.endswith("_seconds")])
    return frame.sort_values(list(frame.columns), ignore_index=True)


def first_metrics(folder):
    """The scores of the metrics that runs of format 1 had, in the columns that they had."""
    frame = scores(folder).drop(columns=["validation_score", "picked"])
    return frame[frame.metric.isin(["accuracy", "auroc", "auprc"])].reset_index(drop=True)


def assert_same_run(one, other):
    assert len(scores(one))
    for name in ("results.csv", "fits.csv", "curves.csv"):
        assert_frame_equal(scores(one, name), scores(other, name), check_exact=True)


def started(log):
    """The fits that toy methods have started."""
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [json.loads(line) for line in lines]


def recorded(folder):
    """The keys of the fits in a run's ledger."""
    with suppress(InputError), open_run(folder) as run:
        outcomes = [o for search in run.ledger.outcomes().values() for o in search]
        return {repr((*o.search, o.number, o.repeat)) for o in outcomes}
    return set()


def write_tu(folder, name, dataset, labels=None):
    """Write a data set's graphs, and perhaps other labels, in the TU layout."""
    graphs, folder = dataset.graphs, folder / name
    folder.mkdir(parents=True)
    sources = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    tables = {
        "A": np.stack([sources, graphs.neighbours], axis=1) + 1,
        "graph_indicator": np.repeat(np.arange(graphs.num_graphs), np.diff(graphs.node_ptr)) + 1,
        "graph_labels": dataset.labels if labels is None else labels,
        "node_labels": graphs.node_labels,
    }
    for part, table in tables.items():
        np.savetxt(folder / f"{name}_{part}.txt", table, fmt="%d", delimiter=", ")
    return folder


def write_one_fold(folder, name="demo-cycles"):
    """Write a split file with one fold of the graphs of demo-cycles; return the folder."""
    split = stratified_folds(load_dataset("demo-cycles").labels, 3, 0)[0]
    sets = {"train": split.train.tolist(), "validation": split.validation["validation"].tolist()}
    fold = {"test": split.test["test"].tolist(), "model_selection": [sets]}
    (folder / f"{name}_splits.json").write_text(json.dumps([fold]))
    return folder


def unshare(*kinds):
    """The command prefix for new namespaces of these kinds; skips the test if there is none."""
    for prefix in (["unshare", *kinds], ["unshare", "--map-root-user", *kinds]):
        with suppress(FileNotFoundError):
            if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
                return prefix
    pytest.skip(f"cannot run unshare {' '.join(kinds)} here")


class Driver:
    """`cosgnn` in a process of its own."""

    def __init__(self, arguments, folder, prefix=(), **variables):
        self.temp = Path(tempfile.mkdtemp(dir="/tmp"))  # Short, for Ray's sockets.
        self._output = folder / f"{self.temp.name}.out", folder / f"{self.temp.name}.err"
        path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        variables = os.environ | {"PYTHONPATH": path, "TMPDIR": self.temp} | variables
        with self._output[0].open("w") as stdout, self._output[1].open("w") as stderr:
            self.process = subprocess.Popen(
                [*prefix, *COSGNN, *map(str, arguments)],
                cwd=folder,
                env={name: str(value) for name, value in variables.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        self._descendants = set()

    @property
    def stdout(self):
        return self._output[0].read_text()

    @property
    def stderr(self):
        """Without the progress lines of a slow run."""
        lines = self._output[1].read_text().splitlines(keepends=True)
        progress = ("Preparing", "Statistics of", "Starting", "Writing the report")
        return "".join(x for x in lines if " elapsed" not in x and not x.startswith(progress))

    def descendants(self):
        with suppress(psutil.Error):
            self._descendants.update(psutil.Process(self.process.pid).children(recursive=True))
        return self._descendants

    def survivors(self):
        """The processes that it was seen to start, and that are still running."""
        alive = []
        for process in self._descendants:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None or condition(), self.stdout + self.stderr
            assert time.monotonic() < deadline, self.stdout + self.stderr
            time.sleep(0.05)
        if self.process.poll() is None:
            self.descendants()

    def wait(self, code=0):
        assert self.process.wait(PATIENCE) == code, self.stdout + self.stderr
        return self

    def kill(self):
        if self.process.poll() is None:
            self.descendants()
            self.process.kill()
            self.process.wait()
        for process in self.survivors():
            with suppress(psutil.Error):
                process.kill()
        shutil.rmtree(self.temp, ignore_errors=True)
