import inspect
import shutil
from typing import Literal, get_args, get_origin

import nbclient
import nbformat
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score

import bench
from bench.tools.tracker import TRACKERS
from cosgnn.errors import InputError
from search_spaces.study import Study
from tests.bench.support import ALPHA, BETA, ROOT, toy_sweep

FORMAT_1 = ROOT / "tests/bench/format_1"
QUICK = {"folds": 3, "trials": 1, "epochs": 1, "serial": True, "report": False, "device": "cpu"}


def assert_gives_the_scores(run, table, metric, score, **place):
    rows = run.results.query(" and ".join(f"{k} == {v!r}" for k, v in place.items()))
    expected = rows[rows.metric == metric].set_index(["fold", "split"]).value.sort_index()
    found = [score(own) for _, own in table.groupby(["fold", "split"])]
    assert found and found == pytest.approx(list(expected), rel=1e-5)


def accuracy(table):
    return accuracy_score(table.label, table.prediction)


def test_a_loaded_run_equals_the_sweeps_also_moved_and_without_its_tables(tmp_path):
    variants = {"a": {"x": 1}, "b": {"fault": "raise", "methods": [BETA]}}
    options = {"methods": [ALPHA, BETA, "auto"], "variants": variants, "repeats": 2, "seed": 5}
    swept = toy_sweep(tmp_path / "run", trials=2, **options)
    board = swept.leaderboard.set_index("Method")
    own = swept.results.query("method == 'alpha' and metric == 'accuracy'")
    assert board.loc["alpha (a)", "demo-cycles"] == pytest.approx(own.value.mean())
    assert np.isnan(board.loc["beta (b)", "demo-cycles"]) and set(board.dtypes) == {np.dtype(float)}
    folder = swept.folder.rename(tmp_path / "moved")
    for lost in ((), ("run.json", "results.csv", "fits.csv")):
        for name in lost:
            (folder / name).unlink()
        before, run = sorted(folder.iterdir()), bench.load_run(folder)
        for name in ("results", "fits", "failures", "leaderboard"):
            assert_frame_equal(getattr(run, name), getattr(swept, name), check_exact=True)
        assert run.problems == swept.problems != [] and run.failed_fits == swept.failed_fits
        assert run.reached == swept.reached and sorted(folder.iterdir()) == before
    for method, seed in (("alpha", 5), ("alpha", 6), ("auto", 5)):
        table = run.predictions(method, "demo-cycles", variant="a", seed=seed)
        assert list(table.row) == list(range(150))
        place = {"method": method, "variant": "a", "seed": seed}
        assert_gives_the_scores(run, table, "accuracy", accuracy, **place)
    for wrong, hint in (({}, "from: 'a'"), ({"variant": "a", "seed": 0}, "from: 5, 6")):
        with pytest.raises(InputError, match=hint):
            run.predictions("alpha", "demo-cycles", **wrong)
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        run.predictions("alhpa", "demo-cycles")


def test_an_unfinished_run_shows_the_budget_that_it_reached(tmp_path, monkeypatch):
    first = toy_sweep(tmp_path, trials=2)
    expected = first.predictions("alpha", "demo-cycles")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bench.display.Observer.training", interrupt)
        toy_sweep(tmp_path, trials=9)
    run = bench.load_run(tmp_path)
    assert not run.complete and "21 fits to go" in run.problems[0]
    assert_frame_equal(run.results, first.results)
    later = toy_sweep(tmp_path, trials=9)
    assert not later.predictions("alpha", "demo-cycles").equals(expected)
    assert_frame_equal(run.predictions("alpha", "demo-cycles"), expected)
    with pytest.raises(InputError, match="has changed since"):
        _ = first.leaderboard


def test_predictions_are_never_those_of_a_fit_that_took_the_place(tmp_path, monkeypatch):
    study = {"space": {"x": list(range(8)), "fault": ["raise", "none"]}, "trials": 16}
    earlier = toy_sweep(tmp_path, **study)
    monkeypatch.setenv("TOY_MENDED", "1")
    toy_sweep(tmp_path, **study, retry_failed=True)
    with pytest.raises(InputError, match="has changed since"):
        earlier.predictions("alpha", "demo-cycles")


@pytest.fixture(scope="module")
def molecules():
    pytest.importorskip("rdkit")
    sizes = np.arange(60)
    smiles = ["C" * (n // 2 + 1) + "ON"[n % 2] if n % 7 else "not a molecule" for n in sizes]
    table = pd.DataFrame({"id": [f"=m{n}" for n in sizes], "smiles": smiles, "size": sizes / 3})
    return table.assign(kind=sizes % 2 * 10 + 2, odd=sizes % 2, large=(sizes > 30).astype(int))


def auroc(table, label, score):
    return roc_auc_score(table[label], table[score])


TASKS = {
    "classes": ({"label_columns": "kind"}, {"label": "kind"}, "accuracy", accuracy),
    "values": (
        {"label_columns": "size", "task": "regression"},
        {"label": "size"},
        "mae",
        lambda t: mean_absolute_error(t.label, t.prediction),
    ),
    "tasks": (
        {"label_columns": ["odd", "large"]},
        {"label(odd)": "odd", "label(large)": "large"},
        "auroc",
        lambda t: np.mean([auroc(t, f"label({n})", f"p({n})") for n in ("odd", "large")]),
    ),
    "anomaly": (
        {"label_columns": "odd", "task": "anomaly", "anomalous_class": 1, "methods": "ocgin"},
        {},
        "auroc",
        lambda t: roc_auc_score(t.label == "anomalous", t.anomaly_score),
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_predictions_name_their_source_rows_after_skips_and_sampling(task, molecules, tmp_path):
    options, labels, metric, score = TASKS[task]
    options = {"methods": "majority", "id_column": "id", "max_graphs": 45} | QUICK | options
    run = bench.sweep(out=tmp_path, datasets={"own": molecules}, **options)
    table = bench.load_run(tmp_path).predictions(options["methods"], "own")
    source = molecules.iloc[table.row]
    assert 40 <= len(table) == table.row.nunique() < 51 and (table.row != table.graph).all()
    assert list(table.id) == list(source.id)
    for label, column in labels.items():
        assert list(table[label]) == pytest.approx(list(source[column]))
        assert label.replace("label", "prediction") in table
    assert_gives_the_scores(run, table, metric, score, method=options["methods"])


def test_a_shift_has_two_test_sets_for_each_choice(tmp_path):
    graphs = [nx.path_graph(size) for size in range(2, 102)]
    for graph in graphs:
        graph.graph["label"] = len(graph) % 2
    run = toy_sweep(tmp_path, datasets={"paths": graphs}, shift="size", trials=4, repeats=1)
    for selected_on in ("id_validation", "ood_validation"):
        table = run.predictions("alpha", "paths", selected_on=selected_on)
        assert set(table.split) == {"id_test", "ood_test"}
        assert_gives_the_scores(run, table, "accuracy", accuracy, selected_on=selected_on)


def test_runs_of_earlier_releases_give_only_the_rows_that_are_certain(tmp_path, monkeypatch):
    run = bench.load_run(shutil.copytree(FORMAT_1, tmp_path / "first"))
    with pytest.warns(UserWarning, match="without its ids"):
        table = run.predictions("gin", "demo-cycles")
    assert run.complete and list(table.row) == list(range(150))
    assert_gives_the_scores(run, table, "accuracy", accuracy, seed=0)

    def without_rows(arrays):
        return bench.fits.pack({name: array for name, array in arrays.items() if name != "rows"})

    with monkeypatch.context() as patch:
        patch.setattr("bench.run.storage.retention.dataset_archive", without_rows)
        run = toy_sweep(tmp_path / "sampled", trials=1, max_graphs=30)
    with pytest.warns(UserWarning, match="without its rows and ids"):
        assert run.predictions("alpha", "demo-cycles").row.isna().all()
    run = toy_sweep(tmp_path / "sampled", trials=1, max_graphs=30)
    assert run.predictions("alpha", "demo-cycles").row.max() > 100


def test_tables_without_a_ledger_load_too(tmp_path):
    swept = toy_sweep(tmp_path, trials=1)
    (tmp_path / "ledger.sqlite").unlink()
    run = bench.load_run(tmp_path)
    assert run.complete and run.leaderboard.equals(swept.leaderboard)
    with pytest.raises(InputError, match="holds no predictions"):
        run.predictions("alpha", "demo-cycles")
    with pytest.raises(InputError, match="holds no run yet"):
        bench.load_run(tmp_path / "nothing")


def test_a_notebook_shows_the_table_and_the_figures(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    sweep = (
        "from tests.bench.support import toy_sweep\n"
        "run = toy_sweep('run', trials=1, variants={'<i>&': {'x': 1}}, progress=True)"
    )
    cells = [nbformat.v4.new_code_cell(code) for code in (sweep, "run", "run.figures")]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    progress, (table,), figures = (cell.outputs for cell in notebook.cells)
    assert "Warning" not in str(progress) and "150 graphs" in str(progress)
    assert "<td><span>alpha (&lt;i&gt;&amp;)</span></td>" in table.data["text/html"]
    assert "image/png" in figures[0].data


def test_sweep_has_a_typed_keyword_for_each_key_of_a_study(tmp_path):
    parameters = inspect.signature(bench.sweep).parameters
    own = {"study", "out", "report", "retry_failed", "progress", "small", "unknown"}
    assert parameters.keys() - own == Study.model_fields.keys()

    def choices(kind):
        inner = (choice for part in get_args(kind) for choice in choices(part))
        return set(get_args(kind) if get_origin(kind) is Literal else inner)

    for name, field in Study.model_fields.items():
        assert parameters[name].default is None, name
        assert choices(parameters[name].annotation) == choices(field.annotation), name
    assert choices(parameters["track"].annotation) == set(TRACKERS)
    with pytest.raises(InputError, match=r"unknown key 'trails'\. Did you mean 'trials'"):
        bench.sweep("demo", out=tmp_path, trails=3)
