"""The example scripts, run as a user would: copied to another folder, in a process of their own."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, folder):
    """Returns what it printed, and the top-level packages that it imported."""
    shutil.copy(EXAMPLES / name, folder)
    command = [sys.executable, "-X", "importtime", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    timings = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    assert done.returncode == 0, done.stderr.rpartition("import time:")[2]
    return done.stdout, {line.rpartition("|")[2].strip().partition(".")[0] for line in timings}


def test_own_model(tmp_path):
    printed, _ = run_example("own_model.py", tmp_path)
    assert "my-net" in printed and "cos-gin" in printed
    assert (tmp_path / "runs/own-model/report/index.html").is_file()


def test_smiles_to_predictions(tmp_path):
    pytest.importorskip("rdkit")
    printed, _ = run_example("smiles_to_predictions.py", tmp_path)
    assert "equal those that the run stored" in printed
    table = pd.read_csv(tmp_path / "runs/molecules/predictions.csv", keep_default_na=False)
    assert list(table.prediction) == ["acid", "amine", ""]


def test_the_library_learns_alone_and_imports_nothing_of_the_sweep(tmp_path):
    printed, imported = run_example("plain_pyg.py", tmp_path)
    assert float(printed.split()[-1]) > 0.8
    assert "cosgnn" in imported and not imported & {"ray", "optuna", "bench", "reports"}


@pytest.mark.ray
def test_own_tuner(tmp_path):
    printed, _ = run_example("own_tuner.py", tmp_path)
    assert float(printed.split()[-1]) > 0.8
    curves = [pd.read_csv(file) for file in tmp_path.glob("runs/*/*/progress.csv")]
    assert len(curves) == 8 and min(map(len, curves)) < max(map(len, curves)) == 16
    assert {"train_loss", "validation_loss", "validation_score"} <= set(curves[0])
    assert not any("test" in column for column in curves[0])
    assert len(list(tmp_path.glob("runs/*/*/events.out.tfevents.*"))) == 8
