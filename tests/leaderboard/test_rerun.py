import json
from functools import partial

import pandas as pd
import pytest

import bench
from experiments.leaderboard import study
from experiments.leaderboard.__main__ import main
from experiments.leaderboard.keeping import keep
from tests.bench.support import write_one_fold

TINY = {"trials": 2, "epochs": 3, "folds": 3, "serial": True, "report": False}


def test_what_is_kept_matches_the_runs_and_names_no_path(tmp_path):
    sweep = partial(bench.sweep, datasets="demo-cycles,demo-motifs", data_dir=tmp_path, **TINY)
    run = sweep(methods="gin,wl,auto", out=tmp_path / "main")
    check = sweep(methods="gin", splits=write_one_fold(tmp_path), out=tmp_path / "check")
    keep(run, check, tmp_path / "kept")

    kept = pd.read_csv(tmp_path / "kept/results.csv").set_index(["method", "dataset", "fold"])
    assert len(kept) == 3 * 2 * 3
    searches = run.fits.groupby(["method", "dataset", "fold"])
    for key, fits in searches:
        assert kept.validation_score[key] == pytest.approx(fits.score.max(), abs=1e-4)
        assert kept.search_seconds[key] == pytest.approx(fits.train_seconds.sum(), abs=1e-4)
    seconds = kept.search_seconds.groupby("method").sum()
    assert seconds["auto"] == pytest.approx(seconds["gin"] + seconds["wl"], abs=1e-2)
    assert set(pd.read_csv(tmp_path / "kept/published-splits.csv").dataset) == {"demo-cycles"}
    record = (tmp_path / "kept/run.json").read_text()
    assert str(tmp_path) not in record
    assert json.loads(record)["study"]["trials"] == 2


def test_a_rerun_without_the_splits_is_refused_and_keeps_the_results(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(study, "WITH_PUBLISHED_SPLITS", {"demo-cycles": {}})
    folders = [f"--{name}={tmp_path}" for name in ("runs", "docs", "splits")]
    with pytest.raises(SystemExit) as ended:
        main(["--rerun", *folders])
    assert ended.value.code == 2
    assert "no split file for demo-cycles" in capsys.readouterr().err
    assert not (tmp_path / "leaderboard").exists()
