import sys

import pytest
from pandas.testing import assert_frame_equal

import bench
from bench.custom.loading import travelling_code
from bench.errors import SweepError
from bench.execution.worker import Worker
from bench.fits import Fit, SearchKey
from bench.methods import find_method
from bench.methods.trainer import Setup
from cosgnn.errors import InputError
from tests.export.support import small_dataset, sweep

LAYERS = """
SCALE = 1.0
UNUSED = 1

def squash(x):
    return SCALE * x.tanh()
"""
NETS = """
from torch import nn
from torch_geometric.nn import global_add_pool, global_max_pool
from own_layers import squash

class First(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.head = nn.Linear(in_channels, out_channels)

    def forward(self, data):
        return self.head(global_add_pool(data.x, data.batch))

class Second(First):
    def forward(self, data):
        return self.head(squash(global_max_pool(data.x, data.batch)))

if __name__ == "__main__":
    print(First)
"""
BOTH = ["own_nets.py:First", "own_nets.py:Second"]


@pytest.fixture
def edit(home):
    def write(old="", new=""):
        for name, text in (("own_layers.py", LAYERS), ("own_nets.py", NETS)):
            (home / name).write_text(text.replace(old, new))

    write()
    return write


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("class First(nn.Module):", 'class First(nn.Module):  # Mine.\n    """Docs."""', []),
        ("print(First)", "print(Second)", []),
        ("UNUSED = 1", "UNUSED = 2", []),
        ("import global_add_pool,", "import GCNConv, global_add_pool,", []),
        ("SCALE = 1.0", "SCALE = 2.0", ["Second"]),
        ("squash(global_max", "squash(-global_max", ["Second"]),
        (
            "in_channels, out_channels)\n",
            "in_channels, out_channels, False)\n",
            ["First", "Second"],
        ),
        ("class Second", "First.forward = None\nclass Second", ["First", "Second"]),
    ],
)
def test_only_code_that_a_model_uses_counts(old, new, changed, edit):
    before = [find_method(path).fingerprint for path in BOTH]
    edit(old, new)
    after = [find_method(path).fingerprint for path in BOTH]
    names = zip(("First", "Second"), before, after, strict=True)
    assert [name for name, was, now in names if was != now] == changed


def test_an_edit_sets_its_results_aside_and_undoing_it_brings_them_back(edit):
    first = sweep("run", BOTH)
    edit("SCALE = 1.0", "SCALE = 9.0")
    with pytest.raises(InputError, match="code of second has changed"):
        bench.export_model("run", method="second", out="model", data=small_dataset())
    second = sweep("run", BOTH)
    assert any("second has changed, so its 3 fits" in note for note in second.notes)
    untouched = first.fits.method == "first"
    assert_frame_equal(second.fits[untouched], first.fits[untouched])  # Their times too.
    assert list(second.fits.loss) == list(sweep("fresh", BOTH).fits.loss) != list(first.fits.loss)
    edit()
    assert_frame_equal(sweep("run", BOTH).results, first.results)


def test_a_worker_that_starts_after_an_edit_trains_nothing(edit):
    method = find_method(BOTH[0])
    code = {"first": method.fingerprint}
    setup = Setup(methods={"first": method}, epochs=1, device="cpu", code=code, import_path=(".",))
    worker = Worker(setup, print)
    edit("self.head(global_add", "-self.head(global_add")
    del sys.modules["own_nets"]
    with pytest.raises(SweepError, match="not what the sweep began with"):
        next(worker.run([Fit(search=SearchKey("first", "", "x", 0), number=0, config={}, seed=0)]))


def test_a_module_that_is_imported_late_travels_too(edit, home):
    (home / "own_late.py").write_text("")
    edit("    return SCALE", "    import own_late\n    return SCALE")
    names = [path.name for path in travelling_code(find_method(BOTH[1]).modules)]
    assert names == ["own_late.py", "own_layers.py", "own_nets.py"]


def test_the_commands_follow_a_file_that_has_moved(edit, home, cli):
    sweep("run", BOTH, ["demo-cycles"])
    (home / "own_nets.py").rename(home / "own_moved.py")
    export = ("export", "run", "--dataset", "demo-cycles", "--out", "model", "--method")
    assert "If its file has moved" in cli(*export, "first").stderr
    assert "equal those that the run stored" in cli(*export, "own_moved.py:First").stdout
    predict = ("predict", "model", "demo-cycles", "--out", "p.csv", "--model")
    assert cli(*predict, "own_moved.py:Second").code == 2
    assert "150 graphs" in cli(*predict, "own_moved.py:First").stdout


def test_loading_needs_the_code_named_again_and_unchanged(edit):
    sweep("run", BOTH[1:])
    bench.export_model("run", out="model", data=small_dataset())
    with pytest.raises(InputError, match="Name that again"):
        bench.load_model("model")
    before = bench.load_model("model", BOTH[1]).predict(small_dataset())
    edit("SCALE * x.tanh()", "x.tanh()")
    with pytest.raises(InputError, match="--allow-edits"):
        bench.load_model("model", BOTH[1])
    after = bench.load_model("model", BOTH[1], allow_edits=True).predict(small_dataset())
    assert_frame_equal(after, before)
