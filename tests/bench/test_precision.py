import json

import pytest

import bench
from cosgnn.errors import InputError
from cosgnn.ops.cpu.processor import HAS_FAST_BF16
from tests.bench.support import assert_same_run, scores

STUDY = {"methods": ["gin"], "datasets": ["demo-cycles"], "folds": 3, "epochs": 2, "device": "cpu"}


def sweep(out, **options):
    bench.sweep(STUDY, out=out, serial=True, report=False, **options)
    return json.loads((out / "run.json").read_text())["study"]["precision"]


def test_a_run_records_its_precision_and_keeps_it(tmp_path):
    assert sweep(tmp_path / "grown", trials=1, precision="float32") == "float32"
    assert sweep(tmp_path / "grown", trials=2) == "float32"
    assert sweep(tmp_path / "whole", trials=2, precision="tf32") == "tf32"
    assert_same_run(tmp_path / "grown", tmp_path / "whole")
    with pytest.raises(InputError, match='precision was "float32" and is now "bf16"'):
        sweep(tmp_path / "grown", precision="bf16")

    assert sweep(tmp_path / "default", trials=2) == "bf16"
    rounded, exact = (scores(tmp_path / name, "curves.csv") for name in ("default", "whole"))
    assert rounded.equals(exact) != HAS_FAST_BF16


@pytest.mark.parametrize("precision", ["bf16", "float32"])
def test_an_export_retrains_in_the_runs_precision_and_predicts_as_the_run(tmp_path, precision):
    sweep(tmp_path / "run", trials=1, precision=precision)
    assert bench.export_model(tmp_path / "run", out=tmp_path / "model", fold=0).reproduced
    stored = bench.load_predictions(tmp_path / "run", "gin", "demo-cycles", 0)
    predicted = bench.load_model(tmp_path / "model").predict("demo-cycles").iloc[stored.graph]
    column = next(name for name in stored if name.startswith("p("))
    assert predicted[column].tolist() == pytest.approx(stored[column].tolist(), abs=2e-5)
