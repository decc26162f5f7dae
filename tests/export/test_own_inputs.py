"""A model's transform and further fields, from a sweep to new graphs; and SMILES as a source."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import bench
from bench.data.training_data import load_datasets
from bench.measures.timing.cell import TimingJob
from bench.measures.timing.measure import _prepare
from bench.methods import find_method
from bench.methods.transforms import with_transforms
from bench.run.storage.ledger import open_ledger
from bench.study.plan import make_plan
from cosgnn.errors import InputError
from search_spaces.study import load_study
from tests.export.support import assert_as_in_run, sweep
from tests.nn.test_pyg_inputs import make_graphs

MODEL = """
import os
import torch
import torch_geometric.transforms as T
from torch_geometric.nn import GCNConv, global_add_pool

SCALE = float(os.environ.get("TEST_SCALE", 1))

def encode(data):
    open("calls", "a").write(".")
    data.pe = SCALE * data.x @ torch.rand(data.x.shape[1], 2) + data.length.sum()
    return data

class Net(torch.nn.Module):
    transform = T.Compose([encode, T.Constant(2.0)])

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv = GCNConv(-1, out_channels)

    def forward(self, data):
        x = torch.cat([data.x, data.pe, data.pos.float()], dim=1)
        return global_add_pool(self.conv(x, data.edge_index), data.batch) / 20
"""


def changed(graphs, name, change):
    copies = [data.clone() for data in graphs]
    for data in copies:
        data[name] = change(data[name])
    return copies


def test_fits_that_were_made_without_a_field_do_not_mix_with_ones_that_read_it(home):
    (home / "net.py").write_text(MODEL)
    sweep("run", ["net.py:Net"], {"own": make_graphs(21)})
    with open_ledger(home / "run") as ledger:
        record = ledger.read_record()
        ledger.write_record(record.but(datasets={"own": record.datasets["own"].but(fields={})}))
    with pytest.raises(InputError, match="reads length, pos of own, which its earlier fits"):
        sweep("run", ["net.py:Net"], {"own": make_graphs(21)}, trials=2)


def test_from_a_sweep_to_new_graphs(home):
    (home / "net.py").write_text(MODEL)
    graphs = make_graphs(18)
    sweep("run", ["net.py:Net"], {"own": graphs})
    assert len((home / "calls").read_text()) == 18

    # Only the fields that a model reads count, and they still do once another method is added.
    sweep("run", ["wl"], {"own": changed(graphs, "u", torch.neg)})
    for name in ("pos", "length"):
        with pytest.raises(InputError, match=f"field {name} of own, which a model .* has changed"):
            sweep("run", ["net.py:Net"], {"own": changed(graphs, name, torch.neg)})
    with pytest.raises(InputError, match="field pos of own"):
        bench.export_model("run", method="net", out="m", data=changed(graphs, "pos", torch.neg))

    assert bench.export_model("run", method="net", out="model", fold=0, data=graphs).reproduced
    model = bench.load_model("model", "net.py:Net")
    assert_as_in_run(
        model, "run", changed(changed(graphs, "u", lambda _: None), "y", lambda _: None)
    )
    # This graph has two nodes and two edges, and lacks one of the labels.
    alone = graphs[0].edge_subgraph(torch.tensor([0, 1]))
    together = model.predict([alone, graphs[1]])["p(1)"][0]
    np.testing.assert_allclose(model.predict([alone])["p(1)"], together, atol=1e-6)
    for change, told in [(lambda _: None, "is missing"), (lambda pos: pos[:, :2], r"shape \[2\]")]:
        with pytest.raises(InputError, match=f"reads the node field pos, but .*{told}"):
            model.predict(changed(graphs, "pos", change))


def test_a_copy_of_the_label_is_named_as_such(home):
    (home / "net.py").write_text(MODEL.replace("data.pos.float()", "data.truth[data.batch, None]"))
    graphs = [data.update({"truth": data.y.float()}) for data in make_graphs(18)]
    with pytest.raises(InputError, match="No model is given truth, as it copies the label"):
        sweep("run", ["net.py:Net"], {"own": graphs})
    assert not (home / "run" / "results.csv").exists()


def test_the_cache_follows_the_graphs_the_code_and_the_settings(home, monkeypatch):
    monkeypatch.setenv("COSGNN_CACHE", str(home / "cache"))

    def is_computed(code, graphs):
        (home / "net.py").write_text(code)
        study, shown = load_study(methods=["gin"], datasets={"own": graphs}, folds=3), []
        (data,) = load_datasets(study, lambda *_: None).values()
        with_transforms(data, [find_method("net.py:Net")], lambda *state: shown.append(state))
        return ("Transforming own for net", 12, 12) in shown

    graphs = make_graphs()
    assert is_computed(MODEL, graphs)
    assert not is_computed(MODEL + "# A comment.", graphs)
    assert is_computed(MODEL.replace("+ data.length", "- data.length"), graphs)
    assert is_computed(MODEL, changed(graphs, "length", torch.neg))
    monkeypatch.setenv("TEST_SCALE", "2")
    assert is_computed(MODEL + "# Imported afresh.", graphs)
    of_pyg = MODEL.replace("[encode, ", "[")
    assert is_computed(of_pyg, graphs)
    assert not is_computed(of_pyg.replace("/ 20", "/ 10"), graphs)
    assert is_computed(of_pyg.replace("2.0", "3.0"), graphs)


def test_timing_counts_the_transform_in_cold_preprocessing(home, monkeypatch):
    monkeypatch.setenv("COSGNN_CACHE", str(home / "cache"))
    (home / "net.py").write_text(MODEL)
    study = load_study(methods=["net.py:Net", "auto"], datasets={"own": make_graphs()}, folds=3)
    (data,), setup = load_datasets(study, lambda *_: None).values(), make_plan(study).setup("cpu")
    job = TimingJob(
        method="auto", config={"net": {}}, data=data, setup=setup, cliques=False, repeats=1
    )
    for _ in ("cold", "cached"):
        _prepare(job)
        assert len((home / "calls").read_text()) == 12


@pytest.mark.filterwarnings("ignore:.*does not occur in the training data")
def test_one_smiles_or_a_list(home):
    pytest.importorskip("rdkit")
    smiles = [f"{'C' * size}{end}" for size in range(1, 10) for end in "ON"]
    pd.DataFrame({"smiles": smiles, "label": [0, 1] * 9}).to_csv("set.csv", index=False)
    sweep("run", ["wl"], ["set.csv"])
    model = bench.load_model(bench.export_model("run", out="model").folder)
    texts = ["CCO", "C/C=C/CN", "CCN.Cl", "C" * 300 + "/C=C/O"]
    singly = pd.concat(map(model.predict, texts), ignore_index=True).drop(columns="row")
    pd.testing.assert_frame_equal(singly, model.predict(texts).drop(columns="row"))

    (home / "data").mkdir()
    shutil.copy("set.csv", "data/CCO.csv")
    assert len(model.predict("CCO", data_dir="data")) == 18
    for text, told in [
        ("C1CC", "'C1CC' is not a file, a data set's name or a valid SMILES"),
        ("caffeine", "Cannot find the data set 'caffeine'.* It is not a SMILES either"),
        ("CCO.csv", "CCO.csv does not exist"),
        ("BBBP", "Cannot find the data set BBBP"),
    ]:
        with pytest.raises(InputError, match=told):
            model.predict(text, data_dir=home / "model")
