"""Classes that live in a notebook or a script, and are passed as they are."""

import subprocess
import sys

import pytest

import bench
from bench.custom.snapshots import path_of
from cosgnn.errors import InputError

CELL = """
import torch
from torch_geometric.nn import MessagePassing, global_add_pool
from helpers import activate

SCALE, KINDS = 0.5, {"a", "b", "c"}
TABLE = torch.arange(3.0)

class Conv(MessagePassing):
    def forward(self, x, edge_index):
        return x + self.propagate(edge_index, x=x)

    def message(self, x_j):
        return SCALE * x_j

class Net(torch.nn.Module):
    '''A small net.'''
    search_space: dict = {"hidden_channels": [4, 8]}

    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int):
        super().__init__()
        self.conv, self.first = Conv(), torch.nn.Linear(in_channels, hidden_channels)
        self.last = torch.nn.Linear(hidden_channels, out_channels)

    def forward(self, data):
        x = activate(self.conv(self.first(data.x), data.edge_index)) * len(KINDS) + TABLE[0]
        return self.last(global_add_pool(x, data.batch))
"""
HELPERS = "def activate(x):\n    return x.relu()\n"
SWEEP = """
import bench
from bench.custom.snapshots import path_of

before = path_of(Net)
keys = dict(methods=[Net], datasets=["demo-cycles"], folds=3, trials=2, epochs=2, report=False)
serial, on_ray = (bench.sweep(out=f"run-{s}", serial=s, **keys) for s in (True, False))
assert serial.complete and list(serial.results.value) == list(on_ray.results.value)
assert path_of(Net) == before
assert bench.export_model("run-False", out="model").reproduced
assert len(bench.load_model("model", Net).predict("demo-cycles")) == 150
print(before)
"""


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Run a cell as a notebook does, and return the path of its class."""
    monkeypatch.syspath_prepend(tmp_path)

    def run(cell, helpers=HELPERS):
        (tmp_path / "helpers.py").write_text(helpers)
        sys.modules.pop("helpers", None)
        exec(cell, scope := {"__name__": "__main__"})
        return path_of(scope["Net"])

    yield run
    sys.modules.pop("helpers", None)


@pytest.mark.ray
def test_a_class_of_the_running_script_reaches_rays_workers_and_an_export(define, tmp_path):
    (tmp_path / "script.py").write_text(CELL + SWEEP)
    here = define(CELL)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[-1] == here


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("A small net.", "Other words.", False),
        ("        super()", "        # A comment.\n\n        super()", False),
        ("SCALE, KINDS", "UNUSED = 1\nSCALE, KINDS", False),
        ("0.5", "0.25", True),
        ('"c"}', '"d"}', True),
        ("arange(3.0)", "ones(3)", True),
        ("SCALE * x_j", "SCALE + x_j", True),
        ("[4, 8]", "[4]", True),
        ("x.relu()", "x.sigmoid()", True),
    ],
)
def test_an_edit_counts_only_if_it_may_change_what_is_computed(old, new, counts, define):
    assert old in CELL + HELPERS
    before, after = define(CELL), define(CELL.replace(old, new), HELPERS.replace(old, new))
    assert (before != after) == counts


def test_what_cannot_travel_is_named(define):
    with pytest.raises(InputError, match=r"Net uses a global variable.*lock"):
        define(CELL + "\nimport threading\nKINDS = threading.Lock()")


def test_an_instance_is_refused_in_favour_of_its_class(tmp_path):
    import torch

    with pytest.raises(InputError, match=r"class Linear and not Linear\(...\)"):
        bench.sweep(methods=[torch.nn.Linear(1, 1)], datasets="demo-cycles", out=tmp_path)
