import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from bench.methods import METHODS
from cosgnn.data.loading import load_dataset
from tests.bench.support import ALPHA, ROOT, started, toy_sweep, write_study, write_tu

GOOD = ["--methods", "gin", "--datasets", "demo-cycles", "--folds", "3"]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A working directory with broken inputs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COSGNN_TU_URL", tmp_path.as_uri())
    dataset = load_dataset("demo-cycles")
    with zipfile.ZipFile("whole.zip", "w") as archive:
        for path in write_tu(tmp_path, "SHORT", dataset).iterdir():
            archive.write(path, path.name)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "whole.zip").read_bytes()[:-200])
    (tmp_path / "SHORT/SHORT_node_labels.txt").write_text("1\n2\n")
    attributes = "1.0\nnan\n" + "1.0\n" * (dataset.graphs.num_nodes - 2)
    (write_tu(tmp_path, "NAN", dataset) / "NAN_node_attributes.txt").write_text(attributes)
    write_tu(tmp_path, "SAME", dataset, 0 * dataset.labels)
    files = {
        "typo.yaml": "methods: [gin]\ndatasets: [demo-cycles]\ntrails: 4\n",
        "axis.yaml": "lr: 1e-3\nhiden_channels: [8, 16]\n",
        "value.yaml": "lr: 1e-3\nreadout: [mean, median]\n",
        "rate.yaml": "batch_size: 32\nlr: [0.1, -1]\n",
        "norm.yaml": "norm: true\n",
        "epochs.yaml": "epochs: [5, 10]\n",
        "method.yaml": "methods:\n  gni: {lr: 0.1}\n",
        "broken_net.py": "import a_package_that_is_not_there\n",
        "json.py": "Net = 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--methods", "cos-gim", *GOOD[2:]], ["'cos-gim'", "Did you mean 'cos-gin'?"]),
        (GOOD[:2], ["--datasets"]),
        (["typo.yaml"], ["typo.yaml, line 3", "Did you mean 'trials'?"]),
        (["dmeo"], ["Did you mean 'demo'?"]),
        ([*GOOD, "--datasets", "./nowhere.zip"], ["nowhere.zip"]),
        ([*GOOD, "--datasets", "MUTAGG"], ["'MUTAGG'", "Did you mean MUTAG?"]),
        ([*GOOD, "--datasets", "./SAME"], ["SAME have one class"]),
        ([*GOOD, "--datasets", "cut.zip"], ["cut.zip"]),
        ([*GOOD, "--datasets", "./SHORT"], ["SHORT_node_labels.txt"]),
        ([*GOOD, "--datasets", "./NAN"], ["NAN_node_attributes.txt"]),
        ([*GOOD, "--folds", "2"], ["--folds", "3"]),
        ([*GOOD, "--folds", "151"], ["demo-cycles", "Lower --folds"]),
        ([*GOOD, "--trials", "0"], ["--trials"]),
        ([*GOOD, "--task", "clasification"], ["Did you mean 'classification'?"]),
        ([*GOOD, "--metric", "aurocs"], ["Did you mean"]),
        ([*GOOD, "--time-limit", "soon"], ["--time-limit", "30m"]),
        ([*GOOD, "--splits", "."], ["no split file for demo-cycles"]),
        ([*GOOD, "--space", "axis.yaml"], ["line 2", "Did you mean 'hidden_channels'?"]),
        ([*GOOD, "--space", "value.yaml"], ["value.yaml, line 2", "median"]),
        ([*GOOD, "--space", "rate.yaml"], ["rate.yaml, line 2", "lr"]),
        ([*GOOD, "--space", "norm.yaml"], ["gin has no setting 'norm'", "under `methods:`"]),
        ([*GOOD, "--space", "epochs.yaml"], ["move it out of the space"]),
        ([*GOOD, "--space", "method.yaml"], ["'gni'", "Did you mean"]),
        ([*GOOD, "--space", "wide", "--sampler", "grid"], ["continuous"]),
        ([*GOOD, "--space", "wide", "--trials", "100000", "--folds", "30"], ["3,000,000 fits"]),
        ([*GOOD, "--methods", "broken_net.py:Net"], ["a_package_that_is_not_there"]),
        ([*GOOD, "--methods", "json.py:Net"], ["Rename the file"]),
        ([*GOOD, "--methods", f"{ALPHA}s"], ["defines no 'alphas'"]),
        ([*GOOD, "--device", "cuda"], ["1 GPU", "0 GPU", "--device cpu"]),
        ([*GOOD, "--cpus-per-bundle", "9999"], ["9999 CPU", "Lower --cpus-per-bundle"]),
        ([*GOOD, "--serial", "--address", "auto"], ["--serial"]),
        ([*GOOD, "--address", "ray://head:10001"], ["HOST:PORT"]),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(
    cli, workplace, monkeypatch, arguments, expected
):
    monkeypatch.setattr("bench.execution.placement.gpu_count", lambda: 0)
    ended = cli("sweep", *arguments, "--out", "runs/new")
    assert (ended.code, ended.stdout) == (2, "")
    # A mistake in the user's own code comes with their traceback.
    assert ended.stderr.count("\n") == 1 or "broken_net.py:Net" in arguments
    for text in expected:
        assert text in ended.stderr
    assert not (workplace / "runs").exists()


@pytest.mark.parametrize("out", ["folder", "folder/results.csv", "folder/results.csv/below"])
def test_out_never_clobbers_what_is_not_a_run(cli, tmp_path, out):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/results.csv").write_text("mine")
    ended = cli("sweep", *GOOD, "--out", tmp_path / out)
    assert ended.code == 2
    assert "--out" in ended.stderr
    assert [path.read_text() for path in (tmp_path / "folder").iterdir()] == ["mine"]


def test_a_dry_run_counts_fits_and_writes_nothing(cli, tmp_path, log):
    paper = ["--methods", "GIN, CoS_GCN,gin", "--space", "paper", "--sampler", "grid"]
    ended = cli("sweep", *GOOD[2:], *paper, "--repeats", 2, "--dry-run", "--out", tmp_path / "run")
    assert ended.code == 0
    assert f"6 searches, {3 * (128 + 1) + 3 * (1 + 1)} fits." in ended.stdout
    assert not (tmp_path / "run").exists()

    toy_sweep(tmp_path / "run", trials=4)
    ended = cli("sweep", "--trials", 10, "--dry-run", "--out", tmp_path / "run")
    assert "30 fits, of which 18 are still to run" in ended.stdout
    assert len(started(log)) == 12


def test_flags_override_the_study_and_the_run_records_it(cli, tmp_path):
    study = write_study(tmp_path / "study.yaml", serial=True, pruning=False, seed=3)
    ended = cli("sweep", study, "--trials", 2, "--seed", 0, "--out", tmp_path / "run")
    assert (ended.code, ended.stderr) == (0, "")
    assert "alpha" in ended.stdout
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert {"trials": 2, "seed": 0, "pruning": False}.items() <= record["study"].items()
    dataset = load_dataset("demo-cycles")
    assert record["datasets"]["demo-cycles"]["fingerprint"] == dataset.fingerprint
    assert record["datasets"]["demo-cycles"]["positive_class"] == dataset.classes[1]
    assert record["environment"]["versions"]["numpy"] == np.__version__

    ended = cli(
        "report", tmp_path / "run", "--metric", "auroc", "--no-figures", "--out", tmp_path / "r"
    )
    assert ended.code == 0
    assert "AUROC" in ended.stdout
    assert cli("report", tmp_path / "run", "--reference", "x", "--out", tmp_path / "r").code == 2


def test_features_are_in_file_order(cli, tmp_path):
    files = {
        "A": "1,3\n3,4\n4,1\n2,5\n",
        "graph_indicator": "1\n2\n1\n1\n2\n",
        "graph_labels": "0\n1",
    }
    for part, text in files.items():
        (tmp_path / f"T_{part}.txt").write_text(text)
    assert cli("features", tmp_path, "--out", tmp_path / "new/f.npz").code == 0
    with np.load(tmp_path / "new/f.npz") as arrays:
        assert arrays["node"][:, 0].tolist() == [2, 1, 2, 2, 1]
        assert arrays["graph"].tolist() == [[1, 3, 0, 1, 1, 1], [0, 2, 1, 0, 1, 0]]
    assert cli("features", tmp_path, "--out", tmp_path / "T_A.txt").code == 2
    assert (tmp_path / "T_A.txt").read_text() == files["A"]


def test_list_inspect_and_status(cli, tmp_path):
    listed = [line.split()[0] for line in cli("list", "methods").stdout.splitlines()]
    assert listed == list(METHODS)
    assert "demo" in cli("list", "studies").stdout
    write_tu(tmp_path, "[red]X", load_dataset("demo-cycles"))
    assert "[red]X" in cli("list", "datasets", "--data-dir", tmp_path).stdout
    assert "150" in cli("inspect", "[red]X", "--data-dir", tmp_path).stdout
    assert cli("list", "things").code == cli("status", tmp_path).code == 2


def imported_by(arguments):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        "from bench.cli import main; main()"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=ROOT, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return set(ended.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy_and_serial_imports_no_ray(tmp_path):
    heavy = {"numpy", "pandas", "torch", "ray", "optuna"}
    assert not imported_by(["sweep", "--help"]) & heavy
    study = write_study(tmp_path / "study.yaml", trials=1)
    modules = imported_by(["sweep", study, "--serial", "--out", tmp_path / "run"])
    assert "optuna" in modules
    assert "ray" not in modules
