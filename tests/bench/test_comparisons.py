"""A space for one data set, a budget of parameters, and the recommended configurations."""

import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bench
import reports
from bench.fits import Outcome, SearchKey
from bench.run.readers import open_run
from bench.run.tables.studies import recommend
from bench.search.protocol import Protocol
from bench.search.search import Search
from bench.study.recommending import best_study
from cosgnn.errors import InputError
from cosgnn.training.metrics import METRICS
from search_spaces.space import parse_space
from tests.bench.support import ALPHA, BETA, toy_sweep, write_one_fold

CYCLES, MOTIFS = SETS = ["demo-cycles", "demo-motifs"]
KEY = SearchKey("m", "", "d", 0)
TINY = {"folds": 3, "epochs": 1, "serial": True, "report": False, "device": "cpu"}


def protocol(sampler="tpe", metric="accuracy"):
    return Protocol(
        metric=METRICS[metric], sampler=sampler, pruning=False, epochs=1, seed=0, repeats=1
    )


def tried(result, method, dataset):
    fits = result.fits[(result.fits.method == method) & (result.fits.dataset == dataset)]
    return [json.loads(config) for config in fits.config]


def test_a_data_set_has_a_space_of_its_own_also_when_the_run_goes_on(tmp_path):
    own = {MOTIFS: {"space": {"x": 9, "methods": {"beta": {"y": [7, 8]}}}}}
    keys = {"methods": [ALPHA, BETA], "datasets": SETS}
    plain = toy_sweep(tmp_path / "plain", trials=3, **keys)
    toy_sweep(tmp_path / "run", per_dataset=own, trials=2, **keys)
    result = bench.sweep(out=tmp_path / "run", trials=3, serial=True, report=False)
    assert tried(result, "beta", CYCLES) == tried(plain, "beta", CYCLES)
    assert {(c["x"], c["y"]) for c in tried(result, "beta", MOTIFS)} == {(9, 7), (9, 8)}
    assert {c["x"] for c in tried(result, "alpha", MOTIFS)} == {9}
    with pytest.raises(InputError, match="in the space of alpha on demo-motifs, x was"):
        toy_sweep(tmp_path / "run", **keys)


def test_a_mistake_in_a_data_sets_space_is_named_by_its_line(tmp_path, cli):
    (tmp_path / "own.yaml").write_text("lr: 0.1\nhiden_channels: 8\n")
    study = f"methods: gin\ndatasets: {CYCLES}\nper_dataset:\n  {CYCLES}: {{space: own.yaml}}\n"
    (tmp_path / "study.yaml").write_text(study)
    ended = cli("sweep", tmp_path / "study.yaml", "--out", tmp_path / "run")
    assert ended.code == 2 and "own.yaml, line 2: gin has no setting" in ended.stderr


@given(
    st.sets(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1),
    st.sampled_from(["tpe", "random", "grid"]),
)
def test_a_search_covers_the_allowed_configurations_and_no_others(allowed, sampler):
    space = parse_space({"a": [0, 1, 2, 3], "b": {"low": 0, "high": 2}, "c": [True, False]})
    space = replace(space, allowed=[{"a": a, "b": b} for a, b in sorted(allowed)])
    search = Search(KEY, space, 100, protocol(sampler))
    while not search.finished:
        for fit in search.ask():
            place = {"search": KEY, "number": fit.number, "repeat": 0}
            search.tell(Outcome(**place, config=fit.config, status="done", score=fit.config["a"]))
    found = [(f.config["a"], f.config["b"], f.config["c"]) for f in search.searched]
    assert sorted(found) == sorted((*sizes, c) for sizes in allowed for c in (True, False))


def test_a_budget_leaves_out_exactly_the_larger_models_and_costs_no_trial(tmp_path):
    space = {"hidden_channels": [24, 4, 12], "num_layers": [2, 1], "dropout": [0.0, 0.5]}
    keys = {"methods": ["cos-gin", "trees"], "datasets": [CYCLES], "space": space} | TINY

    def sizes(run):
        with open_run(run.folder) as opened:
            fits = (fit for search in opened.searches for fit in search.searched)
            return {(f.search.method, f.search.fold, f.config_text): f.parameters for f in fits}

    every = sizes(bench.sweep(out=tmp_path / "all", trials=12, **keys))
    within = sizes(bench.sweep(out=tmp_path / "run", trials=3, max_parameters="2.5k", **keys))
    assert len([key for key in within if key[0] == "cos-gin"]) == 9
    within = sizes(bench.sweep(out=tmp_path / "run", trials=12, serial=True, report=False))
    assert within == {key: size for key, size in every.items() if size <= 2500} != every
    with pytest.raises(InputError, match="max_parameters was 2500"):
        bench.sweep(out=tmp_path / "run", max_parameters=3000, **keys)
    least = min(size for key, size in every.items() if key[0] == "cos-gin")
    with pytest.raises(InputError, match=f"smallest model of cos-gin on {CYCLES} has {least:,}"):
        bench.sweep(out=tmp_path / "none", max_parameters=least - 1, **keys)


def test_trees_stop_growing_at_the_budget(tmp_path):
    keys = {"methods": "trees", "datasets": "demo-regression", "task": "regression", "trials": 1}
    free, held, none = (
        bench.sweep(out=tmp_path / str(budget), max_parameters=budget, **keys, **TINY)
        for budget in (None, 200, 5)
    )
    assert 0 < held.results.parameters.max() <= 200 < free.results.parameters.min()
    assert "over the budget" in none.problems[0]


def fold(*results, metric="accuracy"):
    """Each result is a value of x, its score and perhaps its status."""
    outcomes = [
        Outcome(
            search=KEY, number=n, repeat=0, config={"x": x}, score=score, loss=x,
            status=status[0] if status else "done",
        )
        for n, (x, score, *status) in enumerate(results)
    ]  # fmt: skip
    return Search(
        KEY, parse_space({"x": [*range(9)]}), len(results), protocol(metric=metric), outcomes
    )


@pytest.mark.parametrize(
    ("folds", "best"),
    [
        # A configuration that only an easy fold tried does not win by that.
        ([[(1, 0.5), (2, 0.6), (3, 0.4)], [(1, 0.9), (2, 0.92), (4, 0.93)]], 2),
        # One that is ahead wherever it was tried does.
        ([[(1, 0.5), (2, 0.5), (3, 0.7)], [(1, 0.9), (2, 0.92), (4, 0.8)]], 3),
        ([[(1, 0.5), (2, 0.6), (3, 0.3)], [(1, 0.9), (2, 0.99, "diverged"), (3, 0.7)]], 1),
        ([[(2, 0.1), (1, 0.3)], [(2, 0.3), (1, 0.1)]], 1),
    ],
)
def test_the_recommendation(folds, best):
    assert recommend([fold(*results) for results in folds]) == {"x": best}
    errors = [fold(*((x, 1 - s, *rest) for x, s, *rest in own), metric="mae") for own in folds]
    assert recommend(errors) == {"x": best}


def test_the_study_runs_its_configurations_and_is_optimistic_on_the_same_graphs(tmp_path, cli):
    run = toy_sweep(tmp_path / "run", methods=[ALPHA, BETA, "auto"], datasets=SETS, trials=8)
    assert cli("best", run.folder, "--out", tmp_path / "best.yaml").code == 0
    study = yaml.safe_load((tmp_path / "best.yaml").read_text())
    rerun = bench.sweep(tmp_path / "best.yaml", out=tmp_path / "rerun", split_seed=5, serial=True)
    for dataset in SETS:
        for method, config in study["per_dataset"][dataset]["space"]["methods"].items():
            assert tried(rerun, method, dataset) == [config] * 3
            assert config in tried(run, method, dataset)
    told = "scores on demo-cycles and demo-motifs are optimistic"
    for name in ("leaderboard.tex", "methods.txt", "index.html"):
        assert told in (tmp_path / "rerun/report" / name).read_text()
    assert set(rerun.results.method) == {"alpha", "beta", "auto"}

    other = bench.sweep(
        tmp_path / "best.yaml", out=tmp_path / "other", datasets="demo-communities", serial=True
    )
    assert "optimistic" not in other.report.methods
    (tmp_path / "best.yaml").write_text("edited")
    assert cli("best", run.folder, "--out", tmp_path / "best.yaml").code == 2


def test_a_choice_on_one_official_split_is_not_optimistic_there(tmp_path):
    splits = write_one_fold(tmp_path)
    study = best_study(toy_sweep(tmp_path / "run", splits=splits).folder)
    same = bench.sweep(study, out=tmp_path / "same", serial=True)
    folded = bench.sweep(study | {"splits": None}, out=tmp_path / "folded", serial=True)
    assert "optimistic" not in same.report.methods and "optimistic" in folded.report.methods


def test_a_run_with_variants_needs_one_named(tmp_path):
    variants = {"whole": {}, "damaged": {"remove_edges": 0.1, "x": 2, "epochs": 3}}
    run = toy_sweep(tmp_path / "run", variants=variants, trials=2).folder
    with pytest.raises(InputError, match="--variant with one of: 'whole', 'damaged'"):
        best_study(run)
    rerun = bench.sweep(best_study(run, variant="damaged"), out=tmp_path / "rerun", serial=True)
    assert set(rerun.results.variant) == {"damaged"}
    assert {(c["x"], c["epochs"]) for c in tried(rerun, "alpha", CYCLES)} == {(2, 3)}


def test_the_appendix_has_the_spaces_the_choices_and_the_sizes(tmp_path):
    space = {"hidden_channels": [4, 8], "lr": {"low": 0.001, "high": 0.1, "log": True}}
    own = {MOTIFS: {"space": {"hidden_channels": 6}}}
    result = bench.sweep(
        methods="gin,gcn",
        datasets=SETS,
        space=space,
        per_dataset=own,
        trials=2,
        out=tmp_path,
        **TINY,
    )
    reports.build(tmp_path, tmp_path / "report", figures=False)
    text = (tmp_path / "report/appendix.tex").read_text()
    assert (
        "lr & 0.001 to 0.1, log scale" in text and "hidden\\_channels, on demo-motifs & 6" in text
    )
    assert "& all & as for g" in text
    gin = result.results.query("method == 'gin' and metric == 'accuracy'").set_index("dataset")
    widths = gin.config[CYCLES].map(lambda config: json.loads(config)["hidden_channels"])
    count = widths.value_counts()
    shown = f"{count.idxmax()} (2/3)" if count.max() == 2 else count.idxmax()
    assert f"gin & hidden\\_channels & {shown} & 6 " in text
    assert f"& {gin.parameters[MOTIFS].median():,.0f}" in text
