"""What the trackers hold is read back with the real libraries, and set against the ledger."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.hparams.metadata import (
    SESSION_START_INFO_TAG,
    parse_session_start_info_plugin_data,
)
from tensorboard.util.tensor_util import make_ndarray

import bench
from bench.run.readers import open_run
from bench.run.storage.recorder import Recorder
from bench.tools import follower
from tests.bench.support import PATIENCE, ROOT, TOYS, toy_sweep, unshare, write_study

SPACE = {"x": 2, "fault": ["none", "raise"]}
SMALL = {"space": SPACE, "trials": 2, "epochs": 3, "repeats": 2}


class InProcess(ThreadPoolExecutor):
    def shutdown(self, kill_workers):
        super().shutdown()
        follower._in_child.clear()


@pytest.fixture(autouse=True)
def _followers_in_this_process(monkeypatch, tmp_path):
    """It spares each sweep the import of its trackers. A spawned sweep has the real thing."""
    monkeypatch.setattr("bench.tools.tracking.child_process", lambda: InProcess(1))
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ):
        yield


def in_ledger(run):
    """Each fit as (fold, number, seed, status, x, validation scores), counted."""
    with open_run(run) as opened:
        fits = [fit for search in opened.ledger.outcomes().values() for fit in search]
    assert fits
    return Counter(
        (f.search.fold, f.number, f.repeat, f.status, f.config["x"], rounded(f.scores))
        for f in fits
    )


def rounded(values):
    return tuple(round(float(value), 5) for value in values)


def described(settings, curve):
    fold, number, seed, x = (int(settings[name]) for name in ("fold", "number", "seed", "x"))
    assert [step for step, _ in curve] == list(range(1, len(curve) + 1))
    return fold, number, seed, settings["status"], x, rounded(value for _, value in curve)


def in_tensorboard(run):
    events = EventMultiplexer(size_guidance={"tensors": 0})
    events.AddRunsFromDirectory(str(run / "tensorboard")).Reload()
    found = Counter()
    for name, content in events.PluginRunToTagToContent("hparams").items():
        start = parse_session_start_info_plugin_data(content[SESSION_START_INFO_TAG])
        settings = {k: getattr(v, v.WhichOneof("kind")) for k, v in start.hparams.items()}
        tags = events.Runs()[name]["tensors"]
        assert not any("test" in tag for tag in tags)
        curve = events.Tensors(name, "validation_score") if "validation_score" in tags else []
        found[described(settings, [(e.step, make_ndarray(e.tensor_proto)) for e in curve])] += 1
    return found


def mlflow_runs(database):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{database}")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client, client.search_runs(experiments)


def in_mlflow(database):
    (client, runs), found = mlflow_runs(database), Counter()
    for run in runs:
        assert not any("test" in name for name in run.data.metrics)
        assert run.info.status == ("FAILED" if "reason" in run.data.tags else "FINISHED")
        history = client.get_metric_history(run.info.run_id, "validation_score")
        found[described(run.data.params, sorted((m.step, m.value) for m in history))] += 1
    return found


def test_both_hold_each_fit_once_after_a_kill_a_move_and_a_retry(tmp_path, spawn, monkeypatch):
    study, run = write_study(tmp_path / "study.yaml", **SMALL), tmp_path / "first"
    command = ("sweep", study, "--out", run, "--serial", "--track", "tensorboard,mlflow")
    # The tracked sweep hangs in its first fit, so these are recorded while it runs.
    toy_sweep(run, **SMALL | {"trials": 1, "repeats": 1})
    (mishaps := tmp_path / "mishaps").mkdir()
    (mishaps / "stall").touch()
    driver = spawn(*command, TOY_MISHAPS=mishaps)
    driver.wait_until(lambda: len(list(run.glob("tensorboard/**/events*"))) == 3)
    driver.wait_until(lambda: (run / "mlflow/mlflow.db").exists())
    driver.wait_until(lambda: len(mlflow_runs(run / "mlflow/mlflow.db")[1]) == 3)
    driver.process.kill()
    driver.process.wait()
    driver.kill()
    # As if the follower had died in the middle of this one.
    client, (cut_short, *_) = mlflow_runs(run / "mlflow/mlflow.db")
    client.update_run(cut_short.info.run_id, "RUNNING")

    run = run.rename(tmp_path / "moved")
    faulty = toy_sweep(run, **SMALL)
    assert "failed" in set(faulty.fits.status)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    shutil.move(run / "mlflow/mlflow.db", tmp_path / "shared.db")
    # Without a study, a sweep goes on with the run's trackers too.
    bench.sweep(out=run, serial=True, report=False)
    assert in_tensorboard(run) == in_mlflow(tmp_path / "shared.db") == in_ledger(run)

    monkeypatch.setenv("TOY_MENDED", "1")
    mended = toy_sweep(run, **SMALL, retry_failed=True, track=["tensorboard", "mlflow"])
    assert set(mended.fits.status) == {"done"} and not any("lacks" in n for n in mended.notes)
    assert in_tensorboard(run) == in_mlflow(tmp_path / "shared.db") == in_ledger(run)
    assert not (run / "mlflow/mlflow.db").exists()


def test_an_edited_model_keeps_its_earlier_fits_apart(tmp_path):
    model, run, files = tmp_path / "mine.py", tmp_path / "run", []
    source = TOYS.read_text()
    for text in (source, source.replace("0.95", "0.9"), source):
        model.write_text(text)
        toy_sweep(run, methods=f"{model}:alpha", trials=1, epochs=2, track="tensorboard")
        files.append({path: path.stat().st_mtime_ns for path in run.glob("tensorboard/**/events*")})
    assert len(files[0]) == 3 and files[0].items() < files[1].items() and files[1] == files[2]
    assert in_tensorboard(run) == in_ledger(run)


def test_a_users_names_stay_inside_the_folder_and_a_late_fault_is_a_note(tmp_path):
    run = tmp_path / "run"
    options = {"trials": 1, "epochs": 2, "variants": {"../../up" + "é" * 200: {"y": 1}}}
    toy_sweep(run, **options)
    (run / "tensorboard").touch()
    result = toy_sweep(run, **options, track="tensorboard")
    assert result.complete and "tensorboard lacks some of the run's fits" in result.notes[-1]
    (run / "tensorboard").unlink()
    toy_sweep(run, **options, track="tensorboard")
    assert len(list(run.glob("tensorboard/demo-cycles/*/fold-?/fit-0/events*"))) == 3


def test_fits_are_recorded_while_later_ones_train(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.tools.tracking.LOOK_SECONDS", 0.01)
    add, counts = Recorder.add, []

    def add_and_await(recorder, reports):
        add(recorder, reports)
        counts.append(len(reports))
        deadline = time.monotonic() + PATIENCE
        while len(list(tmp_path.glob("run/tensorboard/**/events*"))) < sum(counts):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    monkeypatch.setattr(Recorder, "add", add_and_await)
    toy_sweep(tmp_path / "run", trials=2, epochs=2, track="tensorboard")
    assert len(counts) > 1 and in_tensorboard(tmp_path / "run") == in_ledger(tmp_path / "run")


def test_a_tracker_that_cannot_work_is_refused_before_training(tmp_path, cli, log, monkeypatch):
    sweep = ("sweep", write_study(tmp_path / "s.yaml"), "--out", tmp_path / "run", "--serial")

    def refusal(*flags):
        code, _, message = cli(*sweep, *flags)
        assert code == 2 and message.count("\n") == 1
        assert not log.exists() and not (tmp_path / "run").exists()
        return message

    assert "'tensorboard' or 'mlflow'" in refusal("--track", "wandb")
    assert "no fits to record" in refusal("--track", "mlflow", "--measure", "timing")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        assert "Cannot record fits in mlflow" in refusal("--track", "mlflow")
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert "pip install 'cosgnn[mlflow]'" in refusal("--track", "mlflow", "--dry-run")


def test_mlflow_sends_no_telemetry():
    # MLflow also holds back where it sees signs of CI or pytest, so it gets a bare environment.
    script = (
        "from pathlib import Path; from bench.tools.mlflow_tracker import MlflowTracker\n"
        "MlflowTracker(Path('unused'))\n"
        "from mlflow.telemetry import get_telemetry_client; assert get_telemetry_client() is None"
    )
    variables = {"PYTHONPATH": str(ROOT), "PATH": os.environ["PATH"]}
    subprocess.run([*unshare("--net"), sys.executable, "-c", script], env=variables, check=True)
