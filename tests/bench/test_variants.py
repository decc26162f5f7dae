import numpy as np
import pytest

import bench
from bench.run.readers import read_record
from bench.run.recall import training_data
from bench.study.plan import make_plan
from search_spaces.study import load_study
from tests.bench.support import ALPHA, BETA, assert_same_run, scores, started, toy_sweep


def test_variants_extend_a_run_as_methods_do(tmp_path, log):
    toy_sweep(tmp_path / "grown", trials=4, vary={"x": [1]})
    bench.sweep(out=tmp_path / "grown", vary="x=2", serial=True, report=False)
    bench.sweep(out=tmp_path / "grown", trials=8, serial=True, report=False)
    assert len(started(log)) == 2 * 3 * 8
    fresh = toy_sweep(tmp_path / "fresh", trials=8, vary={"x": [1, 2]})
    assert_same_run(tmp_path / "grown", tmp_path / "fresh")
    for variant, fits in fresh.fits.groupby("variant"):
        assert fits.config.str.contains(f'"x": {variant[-1]}').all()
    assert len(bench.load_search(tmp_path / "fresh", "alpha", "demo-cycles", 0, "x=2").trials) == 8


def test_going_on_adds_no_row_that_was_never_asked_for(tmp_path, log):
    toy_sweep(tmp_path, trials=1)
    toy_sweep(tmp_path, trials=1, methods=BETA, variants={"Low X": {"x": 0}})
    result = bench.sweep(out=tmp_path, serial=True, report=False)
    assert len(started(log)) == 6
    assert set(zip(result.fits.method, result.fits.variant, strict=True)) == {
        ("alpha", ""),
        ("beta", "Low X"),
    }
    with pytest.raises(ValueError, match="the variant Low X was"):
        toy_sweep(tmp_path, methods=BETA, variants={"Low X": {"x": 1}})


def test_a_variant_trains_as_a_study_with_its_settings_does(tmp_path):
    study = {
        "methods": "cos-gcn", "datasets": "demo-motifs", "folds": 3, "max_graphs": 30,
        "epochs": 2, "space": {"hidden_channels": 8, "num_layers": 1}, "serial": True,
    }  # fmt: skip
    variants = {
        "whole": {"remove_edges": 0, "epochs": 3},
        "cut": {"remove_edges": 0.5, "epochs": 3},
    }
    bench.sweep(study, variants=variants, embeddings=True, out=tmp_path / "both")
    both = scores(tmp_path / "both", "curves.csv")
    for name, keys in variants.items():
        bench.sweep(study, **keys, out=tmp_path / name, report=False)
        alone = scores(tmp_path / name, "curves.csv").validation_loss
        assert both[both.variant == name].validation_loss.tolist() == alone.tolist()

    record = read_record(tmp_path / "both")
    whole, cut = (training_data(record, "demo-motifs", name, structure=True) for name in variants)
    degrees = [np.diff(data.dataset.graphs.edge_ptr) for data in (whole, cut)]
    assert degrees[1].sum() == pytest.approx(degrees[0].sum() / 2, rel=0.05)
    assert cut.structure.node[:, 0].tolist() == degrees[1].tolist()

    points = scores(tmp_path / "both", "embeddings.csv")
    assert set(points.variant) == set(variants)
    assert not set(points.graph) & set(whole.splits[0].train)
    for figure in ("variants", "embeddings"):
        assert (tmp_path / "both" / "report" / "figures" / f"{figure}.png").is_file()


def test_named_variants_cross_with_varied_values_and_leave_other_methods_plain():
    variants = {"r": {"methods": "alpha", "y": 1}}
    study = load_study(methods=[ALPHA, BETA], datasets="d", variants=variants, vary=["x=1e-3,b"])
    rows = make_plan(study).rows
    assert list(rows) == [("alpha", "r, x=0.001"), ("alpha", "r, x=b"), ("beta", "")]
    assert rows["alpha", "r, x=0.001"].first.items() >= {"x": 0.001, "y": 1}.items()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"vary": "folds=3,4"}, "all rows of a study share folds"),
        ({"vary": "num_layers"}, "needs the values to compare"),
        ({"vary": "remove_edges=5"}, "remove_edges should be less than or equal to 1"),
        ({"vary": "num_layer=2,3"}, "Did you mean 'num_layers'"),
        ({"vary": "epochs=0"}, "epochs must be a whole number"),
        ({"vary": {"lr": range(20), "clip": range(20)}}, "400 variants"),
        ({"variants": {"a": {"methods": "gni"}}}, "Did you mean 'gin'"),
        ({"variants": {"a": {"lr": 1}}, "vary": "lr=2"}, "lr is given twice"),
        ({"vary": "lr=1,2", "reference": "gin"}, "not in the study"),
        ({"per_dataset": {"MUTAK": {"metric": "auroc"}}}, "not among the study's data sets"),
        ({"per_dataset": {"mutag": {"metrc": "auroc"}}}, "Did you mean 'metric'"),
    ],
)
def test_a_faulty_comparison_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        make_plan(load_study({"methods": "gin", "datasets": "MUTAG"} | keys))
