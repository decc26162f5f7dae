import json
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn import metrics

import bench
from bench.methods import METHODS
from bench.search.ensembling import Rule
from cosgnn.data.loading import load_dataset
from cosgnn.data.splits.published import find_published_splits
from cosgnn.errors import InputError
from tests.bench.support import (
    ALPHA,
    BETA,
    TOYS,
    assert_same_run,
    scores,
    started,
    toy_sweep,
    write_one_fold,
    write_tu,
)
from tests.molecules import table

BOTH = [ALPHA, BETA, "auto"]
FITS = st.lists(st.tuples(st.floats(0.01, 10), st.sampled_from("abc")), min_size=1, max_size=12)


def auto_rows(result, metric="accuracy"):
    return result.results.query(f"method == 'auto' and metric == '{metric}'")


def members(config):
    """Method, number and weight of each."""
    named = ((name.split(", fit "), weight) for name, weight in json.loads(config).items())
    return [(method, int(number), weight) for (method, number), weight in named]


@given(FITS, st.integers(1, 5000), st.floats(0.01, 100))
def test_weights_follow_the_losses_in_any_unit(fits, graphs, unit):
    losses, owners = map(np.array, zip(*fits, strict=True))
    rule = Rule(floor=0)
    weights = rule.weights(losses, owners, graphs)
    assert weights.sum() == pytest.approx(1)
    assert weights[losses.argmin()] == weights.max()
    for owner in set(owners):
        own = weights[owners == owner][np.argsort(losses[owners == owner], kind="stable")]
        assert (np.diff(own) <= 0).all()
        assert not own[rule.fits_per_method :].any()
    rescaled = rule.weights(losses * unit, owners, graphs)
    assert np.sort(rescaled) == pytest.approx(np.sort(weights))


def test_the_weights_of_a_worked_example():
    rule = Rule(fits_per_method=2, sharpness=0.5, floor=0.1)
    weights = rule.weights([0.4, 0.2, 0.5, 0.4, 0.8, math.nan], "aaabcd", 16)
    assert weights == pytest.approx(np.array([1, 4, 0, 1, 0, 0]) / 6)


def test_perfect_and_undefined_losses():
    assert Rule().weights([0.0, -0.0, 0.3], "abc", 20).tolist() == [0.5, 0.5, 0]
    assert not Rule().weights([math.nan, math.inf], "ab", 20).any()


def test_auto_scores_the_weighted_mean_of_finished_fits_and_pays_for_all(tmp_path, log):
    space = {"x": list(range(8)), "y": {"low": 0, "high": 9}, "fault": ["none", "diverge"]}
    result = toy_sweep(tmp_path / "run", methods=BOTH, space=space, trials=24)
    assert set(result.fits.status) == {"done", "pruned", "diverged"}
    assert len(started(log)) == len(result.fits)
    load = partial(bench.load_predictions, result.folder, dataset="demo-cycles")
    assert list(auto_rows(result).fold) == [0, 1, 2]
    for row in auto_rows(result, "auroc").itertuples():
        fits = result.fits.query(f"fold == {row.fold}").set_index(["method", "number"])
        chosen = members(row.config)
        assert {fits.status[method, number] for method, number, _ in chosen} == {"done"}
        assert max(chosen, key=lambda m: m[2])[:2] == fits.query("status == 'done'").loss.idxmin()
        assert row.train_seconds == pytest.approx(fits.train_seconds.sum())

        blend = load("auto", fold=row.fold)
        positive = blend.columns[-1]
        parts = [w * load(method, fold=row.fold, number=n)[positive] for method, n, w in chosen]
        np.testing.assert_allclose(blend[positive], sum(parts), atol=1e-3)
        test = blend.query("split == 'test'")
        truth = "p(" + test.label + ")" == positive
        assert row.value == pytest.approx(metrics.roc_auc_score(truth, test[positive]))


def test_scrambled_test_labels_change_neither_members_nor_predictions(tmp_path):
    dataset = load_dataset("demo-cycles")
    test = find_published_splits(write_one_fold(tmp_path, "X"), replace(dataset, name="X"))[0].test
    scrambled = dataset.labels.copy()
    scrambled[test["test"]] = np.random.default_rng(0).permutation(scrambled[test["test"]])
    study = {"methods": "gin,wl,majority,auto", "trials": 2, "epochs": 3, "splits": tmp_path}
    one, other = (
        bench.sweep(
            study,
            datasets=[write_tu(tmp_path / name, "X", dataset, labels)],
            out=tmp_path / name / "run",
            serial=True,
            report=False,
        )
        for name, labels in (("true", dataset.labels), ("scrambled", scrambled))
    )
    assert list(auto_rows(one).config) == list(auto_rows(other).config)
    a, b = (bench.load_predictions(run.folder, "auto", "X") for run in (one, other))
    assert_frame_equal(a.drop(columns="label"), b.drop(columns="label"), check_exact=True)
    assert auto_rows(one, "auroc").value.item() != auto_rows(other, "auroc").value.item()


def test_auto_is_added_without_training_and_follows_a_growing_run(tmp_path, log):
    run = tmp_path / "grown"
    toy_sweep(run, trials=4)
    trained = len(started(log))
    first = auto_rows(bench.sweep(methods="Auto", out=run, report=False))
    assert (len(first), len(started(log))) == (3, trained)
    toy_sweep(run, methods=[BETA], trials=4)
    grown = bench.sweep(out=run, trials=8, serial=True, report=False)
    assert list(auto_rows(grown).config) != list(first.config)
    assert_same_run(run, toy_sweep(tmp_path / "fresh", methods=BOTH, trials=8).folder)


def test_adding_methods_keeps_the_planned_reference(tmp_path):
    def reference():
        return json.loads((tmp_path / "run.json").read_text())["study"]["reference"]

    toy_sweep(tmp_path, trials=1, reference="alpha")
    bench.sweep(methods="auto", out=tmp_path, report=False)
    assert reference() == "alpha"
    toy_sweep(tmp_path, trials=1, methods=[ALPHA, "auto"], reference="auto")
    toy_sweep(tmp_path, trials=1, methods=[BETA])
    assert reference() == "auto"
    toy_sweep(tmp_path, trials=1, methods=BOTH)
    assert reference() is None


def ship(monkeypatch, rule):
    monkeypatch.setitem(METHODS, "auto", replace(METHODS["auto"], rule=rule))


def test_a_run_keeps_the_rule_that_it_began_with(tmp_path, monkeypatch):
    before = scores(toy_sweep(tmp_path / "old", methods=BOTH).folder)
    ship(monkeypatch, Rule(fits_per_method=1, sharpness=0))
    assert_frame_equal(scores(toy_sweep(tmp_path / "old", methods=BOTH).folder), before)
    assert not scores(toy_sweep(tmp_path / "new", methods=BOTH).folder).equals(before)


def test_a_fold_waits_for_every_method_that_has_begun_on_its_data_set(tmp_path):
    toy_sweep(tmp_path, methods=[ALPHA, "auto"], datasets="demo-motifs", trials=4)
    both = toy_sweep(tmp_path, methods=[BETA], trials=4)
    drawn = {(r.dataset, m[0]) for r in auto_rows(both).itertuples() for m in members(r.config)}
    assert drawn == {("demo-motifs", "alpha"), ("demo-cycles", "beta")}
    raised = toy_sweep(tmp_path, methods=[BETA], datasets="demo-motifs,demo-cycles", trials=8)
    kept, was = (auto_rows(r).query("dataset == 'demo-motifs'") for r in (raised, both))
    assert raised.reached["demo-motifs"]["trials"] == 4
    assert len(kept) == len(was) == 3


def test_a_variant_of_all_methods_gets_its_own_ensemble(tmp_path, monkeypatch):
    ship(monkeypatch, Rule(sharpness=0))
    variants = {"damaged": {"remove_edges": 0.1}, "odd": {"methods": ALPHA, "x": 1}}
    result = toy_sweep(tmp_path, methods=BOTH, variants=variants, trials=4)
    drawn = {(r.variant, m[0]) for r in auto_rows(result).itertuples() for m in members(r.config)}
    assert drawn == {
        ("damaged", "alpha (damaged)"),
        ("damaged", "beta (damaged)"),
        ("", "alpha (odd)"),
    }
    again = bench.sweep(out=tmp_path, report=False)
    assert list(auto_rows(again).config) == list(auto_rows(result).config)


def test_under_a_shift_each_validation_set_weighs_for_itself(tmp_path):
    study = {"methods": "gin,mlp,auto", "datasets": "good-motif-base-covariate-small"}
    result = bench.sweep(study, out=tmp_path, trials=2, epochs=3, serial=True, report=False)
    configs = auto_rows(result).groupby("selected_on").config.unique()
    assert configs.map(len).to_dict() == {"id_validation": 1, "ood_validation": 1}
    assert configs["id_validation"][0] != configs["ood_validation"][0]


@pytest.mark.parametrize(
    ("task", "dataset", "metric"),
    [("regression", "demo-regression", "mae"), ("classification", "demo-tasks", "auroc")],
)
def test_an_ensemble_of_one_fit_is_that_fit(tmp_path, task, dataset, metric):
    study = {"methods": "gin,auto", "datasets": dataset, "task": task}
    results = bench.sweep(study, small=True, out=tmp_path, report=False).results
    values = results.query(f"metric == '{metric}'").pivot_table("value", "fold", "method")
    assert len(values) == 3
    np.testing.assert_allclose(values["auto"], values["gin"], rtol=1e-6)


def test_further_seeds_join_one_ensemble_and_the_report_explains_it(tmp_path):
    result = toy_sweep(tmp_path, methods=BOTH, trials=1, repeats=3, reference="auto", report=True)
    assert list(auto_rows(result).train_seconds) == pytest.approx([2 * 3 * 0.01] * 3)
    assert "fit 0, seed" in "".join(auto_rows(result).config)
    assert not [note for note in result.report.notes if "Unfinished" in note]
    assert "all the fits it chose from" in result.report.methods
    assert result.report.board.grid.entrants[result.report.board.reference].label == "auto"


def test_a_method_that_does_not_apply_is_not_waited_for(tmp_path):
    methods = [ALPHA, f"{TOYS}:picky", "auto"]
    result = toy_sweep(tmp_path, methods=methods, datasets="demo-motifs", trials=1)
    assert set(result.failures.method) == {"picky"}
    assert len(auto_rows(result)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep --methods gin,auto --measure expressiveness", "auto is not a network"),
        ("sweep --methods gin,atuo", "Did you mean 'auto'"),
    ],
)
def test_what_auto_cannot_do_is_refused(tmp_path, cli, arguments, message):
    ended = cli(*arguments.split(), "--datasets", "demo-cycles", "--out", tmp_path / "out")
    assert ended.code == 2
    assert message in " ".join(ended.stderr.split())


def test_alone_it_brings_its_usual_members_also_when_the_command_is_repeated(tmp_path):
    keys = {"methods": "auto", "datasets": "demo-cycles", "small": True, "report": False}
    for trials in (1, 2):
        result = bench.sweep(out=tmp_path, trials=trials, **keys)
        assert result.complete and len(result.fits) == 4 * 3 * trials
        assert set(result.results.method) == {"auto", "cos-gin", "gine", "wl-oa", "trees"}
        assert not json.loads((tmp_path / "run.json").read_text())["obstacles"]


def test_on_molecules_it_also_brings_fingerprints(tmp_path):
    datasets = {"amines": table(np.arange(60) % 2)}
    keys = {
        "small": True,
        "report": False,
        "space": {"methods": {"fingerprints": {"n_estimators": 5}}},
    }
    result = bench.sweep(methods="auto", datasets=datasets, out=tmp_path, **keys)
    assert result.complete and "fingerprints" in set(result.results.method)


def test_a_run_keeps_the_members_that_it_began_with(tmp_path, monkeypatch):
    keys = {"methods": "auto", "datasets": "demo-cycles", "small": True, "report": False}
    with monkeypatch.context() as earlier:
        earlier.setitem(METHODS, "auto", replace(METHODS["auto"], members=("wl-oa",)))
        bench.sweep(out=tmp_path, **keys)
    assert list(bench.sweep(out=tmp_path, trials=2, **keys).fits.method) == ["wl-oa"] * 6


def test_auto_has_no_search_and_exports_only_if_its_members_do(tmp_path, cli):
    run = toy_sweep(tmp_path / "run", methods=BOTH, trials=1).folder
    with pytest.raises(InputError, match="no search"):
        bench.load_search(run, "auto", "demo-cycles")
    with pytest.raises(InputError, match="fold 3, has no winner"):
        bench.load_predictions(run, "auto", "demo-cycles", 3)
    ended = cli("export", run, "--method", "auto", "--out", tmp_path / "model")
    assert (ended.code, "alpha cannot be exported" in ended.stderr) == (2, True)
