import json
import os
import signal

import numpy as np
import pytest

from bench.measures.timing.cell import UNITS
from cosgnn.data.loading import load_dataset
from cosgnn.nn.models.gcn import GCN
from cosgnn.nn.models.gin import GIN
from reports.csv_text import read_csv


class Greedy(GCN):
    def embed(self, batch):
        return batch.x.new_empty(2**50)


class Killed(GCN):
    def embed(self, batch):
        os.kill(os.getpid(), signal.SIGKILL)


class Mistaken(GCN):
    def embed(self, batch):
        raise ValueError("a mistake in the model")


@pytest.fixture
def timing(cli):
    def run(out, methods, *options):
        return cli(
            "timing", "--methods", methods, "--datasets", "demo-cycles", "--out", out, *options
        )

    return run


def test_timing_measures_everything_and_marks_memory(timing, tmp_path):
    methods = f"gin,{__name__}:Greedy,{__name__}:Killed"
    ended = timing(tmp_path, methods, "--repeats", "2", "--width", "16", "--layers", "2")
    assert ended.code == 0

    table = read_csv(tmp_path / "timing.csv")
    statuses = dict(zip(table.method, table.status, strict=True))
    assert statuses == {"gin": "ok", "greedy": "OOM", "killed": "OOM"}
    assert table[table.status == "OOM"].value.isna().all()
    gin = table[table.method == "gin"].groupby("metric").value
    assert gin.count().to_dict() == dict.fromkeys(UNITS, 2) | {"peak_memory": 1, "parameters": 1}
    assert (gin.min() > 0).all()
    assert gin.mean()["latency_median"] <= gin.mean()["latency_p95"]
    node_labels = np.unique(load_dataset("demo-cycles").graphs.node_labels)
    model = GIN(len(node_labels), 16, 2, num_layers=2)
    assert gin.max()["parameters"] == sum(parameter.numel() for parameter in model.parameters())
    assert json.loads((tmp_path / "timing.json").read_text())["environment"]["hardware"]["cpu"]
    assert "OOM" in (tmp_path / "index.html").read_text()
    assert (tmp_path / "figures" / "costs.png").exists()
    assert "greedy on demo-cycles, OOM" in ended.stdout

    ended = timing(tmp_path, "gin")
    assert ended.code == 2
    assert read_csv(tmp_path / "timing.csv").equals(table)


def test_a_fault_is_reported_with_exit_code_1(timing, tmp_path):
    ended = timing(tmp_path, f"{__name__}:Mistaken", "--eager")
    assert ended.code == 1
    assert "ValueError: a mistake in the model" in ended.stdout


def test_bad_input_writes_nothing(timing, tmp_path):
    ended = timing(tmp_path / "out", "gat", "--width", "30")
    assert ended.code == 2
    assert "must divide" in ended.stderr
    assert not (tmp_path / "out").exists()
