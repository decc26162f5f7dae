"""An unfinished run shows the largest budget that its searches have reached."""

import json
import shutil

import pytest
from pandas.testing import assert_frame_equal

import bench
import reports
from bench.display import Observer
from bench.execution.stopping import TimeUp
from bench.export.selection import choose_folds, choose_row
from bench.run.readers import open_run
from bench.run.tables.current import current_tables
from bench.search.search import Search
from tests.bench.support import ALPHA, BETA, TOYS, scores, toy_sweep, write_study

BOTH = [ALPHA, BETA, "auto"]
CYCLES, MOTIFS = SETS = ["demo-cycles", "demo-motifs"]


def kill(folder, lost):
    """Leave the run as a driver would that was killed before the `lost` fits; return its tables."""
    with open_run(folder) as run:
        fits = [fit for search in run.ledger.outcomes().values() for fit in search if lost(fit)]
        run.ledger.write_record(run.record, forget=fits)
    (folder / "run.json").unlink(missing_ok=True)
    scratch = folder.with_name("scratch")
    shutil.rmtree(scratch, ignore_errors=True)
    (tables,) = current_tables([folder], scratch)
    return tables


def stop_at_once(monkeypatch, request):
    def ask(_):
        raise request

    monkeypatch.setattr(Search, "ask", ask)


def reached(folder, dataset=CYCLES):
    entry = json.loads((folder / "run.json").read_text())["reached"][dataset]
    others = {other["method"]: (other["trials"], other["repeats"]) for other in entry["others"]}
    return entry["trials"], entry["repeats"], others


def assert_same_scores(one, other, query="fold >= 0"):
    for name in ("results.csv", "curves.csv"):
        found, expected = (
            scores(f, name).query(query).reset_index(drop=True) for f in (one, other)
        )
        assert len(expected) or name == "curves.csv"
        assert_frame_equal(found, expected, check_exact=True)


def test_the_scores_equal_a_fresh_runs_at_any_number_of_trials(tmp_path):
    space = {"x": list(range(8)), "y": {"low": 0, "high": 9}, "methods": {"beta": {"y": 1}}}
    study = {"methods": BOTH, "datasets": SETS, "space": space}
    toy_sweep(tmp_path / "run", repeats=2, per_dataset={MOTIFS: {"trials": 3}}, **study)
    for trials in (10, 6, 1):
        # One fold is behind the rest, and has a later configuration before this one.
        tables = kill(
            tmp_path / "run",
            lambda fit, n=trials: fit.repeat or (fit.search[::3], fit.number) == (("alpha", 1), n),
        )
        assert reached(tables) == (trials, 1, {})
        assert reached(tables, MOTIFS) == (min(trials, 3), 1, {})
        own = {MOTIFS: {"trials": min(trials, 3)}}
        fresh = toy_sweep(tmp_path / str(trials), trials=trials, per_dataset=own, **study).folder
        assert_same_scores(tables, fresh)
        for method in ("alpha", "auto"):
            both = (bench.load_predictions(f, method, CYCLES) for f in (tmp_path / "run", fresh))
            assert_frame_equal(*both)


def test_auto_has_no_score_until_every_method_has_one(tmp_path):
    toy_sweep(tmp_path / "run", methods=BOTH, trials=4)
    tables = kill(tmp_path / "run", lambda fit: fit.search.method == "beta")
    assert reached(tables) == (1, 1, {})
    assert set(scores(tables).method) == {"alpha"}


def test_more_trials_or_seeds_show_once_all_winners_have_the_seeds_shown_before(tmp_path):
    run, study = tmp_path / "run", {"methods": BOTH}
    toy_sweep(run, trials=1, repeats=2, **study)
    toy_sweep(run, trials=12, repeats=4, **study)
    tables = kill(run, lambda fit: fit.repeat == 3 and fit.search.fold == 2)
    assert reached(tables) == (12, 3, {})
    assert_same_scores(tables, toy_sweep(tmp_path / "fresh", repeats=3, **study).folder)
    tables = kill(run, lambda fit: fit.repeat and fit.number)
    # Configuration 1 wins in no fold, so the first winners' seeds serve for two trials as well.
    assert reached(tables) == (2, 2, {})
    assert_same_scores(tables, toy_sweep(tmp_path / "two", trials=2, repeats=2, **study).folder)


def test_newcomers_lower_nothing_and_are_not_ranked_until_they_catch_up(tmp_path, monkeypatch):
    run, picky = tmp_path / "run", f"{TOYS}:picky"
    before = shutil.copytree(toy_sweep(run, methods=BOTH, trials=6).folder, tmp_path / "was")
    toy_sweep(run, methods=[picky, *BOTH], datasets=SETS)

    def is_new(fit):
        return fit.search.method == "picky" or fit.search.dataset == MOTIFS

    tables = kill(run, lambda fit: fit.number >= (2 if is_new(fit) else 6))
    assert reached(tables) == (6, 1, {"picky": (2, 1)})
    assert reached(tables, MOTIFS) == (2, 1, {})
    assert_same_scores(tables, before, f"method != 'picky' and dataset == '{CYCLES}'")
    fresh = toy_sweep(tmp_path / "fresh", methods=[picky, *BOTH], datasets=SETS, trials=2).folder
    assert_same_scores(tables, fresh, f"method == 'picky' or dataset == '{MOTIFS}'")

    report = reports.build(tables, tmp_path / "report", figures=False)
    row = report.leaderboard().set_index("Method").loc["picky"]
    assert (row[CYCLES][-1], row["Rank"]) == ("¶", "–")
    for text in (report.caption, report.methods):
        assert f"the scores on {CYCLES} are those of 6 of 12 configurations" in text
        assert f"2 of 12 configurations, and so not ranked or tested: picky on {CYCLES}" in text

    stop_at_once(monkeypatch, TimeUp)
    assert_same_scores(bench.sweep(out=run, serial=True, report=False).folder, tables)


def test_a_run_of_an_earlier_release_keeps_what_it_had_finished(tmp_path):
    run = toy_sweep(tmp_path / "run", datasets=SETS, trials=6).folder
    with open_run(run) as opened:
        opened.ledger.write_record(opened.record.but(outset=None))
    tables = kill(run, lambda fit: fit.search.dataset == MOTIFS and fit.number >= 2)
    assert (reached(tables), reached(tables, MOTIFS)) == ((6, 1, {}), (2, 1, {}))


@pytest.mark.parametrize(("stop", "code"), [(TimeUp, 1), (KeyboardInterrupt, 130)])
def test_a_stopped_sweep_leaves_a_report_and_says_its_budget(
    tmp_path, cli, monkeypatch, stop, code
):
    run = tmp_path / "run"
    before = toy_sweep(run, methods=BOTH, trials=5)
    monkeypatch.setattr("reports.figures.gallery.draw_figures", lambda _: [])
    stop_at_once(monkeypatch, stop)
    study = write_study(tmp_path / "study.yaml", methods=BOTH, repeats=2, serial=True)
    ended = cli("sweep", study, "--out", run)
    sentence = "the scores are those of 5 of 12 configurations and 1 of 2 seeds."
    assert (ended.code, sentence in ended.stdout) == (code, True)
    assert sorted(scores(run).value) == pytest.approx(sorted(before.results.value))
    methods = (run / "report/methods.txt").read_text()
    assert sentence in methods
    assert "up to 5 configurations" in methods
    assert "with 2 seeds" not in methods
    assert sentence in (run / "report/leaderboard.tex").read_text()

    shown = cli("status", run).stdout
    best = before.fits.query("method == 'alpha' and status == 'done'").groupby("fold").score.max()
    line = next(line for line in shown.splitlines() if line.startswith("alpha"))
    assert line.split()[2:5] == [f"{best.mean():.1%}", "accuracy", "5/12"]
    assert sentence in shown


def test_a_sweep_that_stopped_before_any_score_claims_none(tmp_path):
    toy_sweep(tmp_path / "run", trials=3)
    report = reports.build(kill(tmp_path / "run", lambda _: True), tmp_path / "out", figures=False)
    assert "The sweep is unfinished: it has no scores yet." in report.notes
    assert "1 of 3" not in report.caption + report.methods


def test_export_and_embeddings_keep_the_winners_that_the_tables_show(tmp_path, monkeypatch):
    run, said = tmp_path / "run", []
    monkeypatch.setattr(Observer, "preparing", lambda _, *progress: said.append(progress))
    study = {"methods": "mlp", "small": True, "datasets": CYCLES, "report": False, "out": run}
    shown = bench.sweep(trials=2, embeddings=True, **study).results.query("metric == 'accuracy'")
    assert (f"Embedding {CYCLES} with mlp (1 of 1): t-SNE", 0, 1) in said
    pictured = (run / "embeddings.csv").read_text()
    stop_at_once(monkeypatch, TimeUp)
    assert not bench.sweep(trials=9, **study).complete
    assert len(scores(run, "embeddings.csv")) == pictured.count("\n") - 1 > 0

    with open_run(run) as opened:
        winners = [
            e.members[0][0]
            for e in choose_folds(opened, choose_row(opened, None, None, None, bool), None)
        ]
    assert [fit.config for fit in winners] == list(map(json.loads, shown.config))
    exported = bench.export_model(run, out=tmp_path / "model", fold=0)
    assert exported.reproduced
    assert exported.description.scores[0].mean == pytest.approx(shown.value.mean())
    assert "2 of 9 configurations" in exported.notes[1]
