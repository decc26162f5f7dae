"""The example scripts, run as a user would: copied to another folder, in a process of their own."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import bench

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, folder):
    """Returns what it printed, and the top-level packages that it imported."""
    shutil.copy(EXAMPLES / name, folder)
    command = [sys.executable, "-X", "importtime", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    timings = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    assert done.returncode == 0, done.stderr.rpartition("import time:")[2]
    return done.stdout, {line.rpartition("|")[2].strip().partition(".")[0] for line in timings}


def test_the_library_learns_alone_and_imports_nothing_of_the_sweep(tmp_path):
    printed, imported = run_example("plain_pyg.py", tmp_path)
    assert float(printed.split()[-1]) > 0.8
    assert "cosgnn" in imported and not imported & {"ray", "optuna", "bench", "reports"}


def test_through_review(tmp_path):
    pytest.importorskip("rdkit")
    printed, _ = run_example("through_review.py", tmp_path)
    run = bench.load_run(tmp_path / "runs/review")
    scores = run.results.query("metric == 'auroc'").groupby("method").value.mean()
    assert set(scores.index) == {"walk-gine", "gin", "trees"} and scores["walk-gine"] > 0.95
    assert len(run.fits) == 18 and 0 < run.results.parameters.max() <= 50_000
    assert "'own_optimizer': True" in printed

    keys = {"epochs": 2, "serial": True, "report": False}
    assert bench.sweep(tmp_path / "runs/best.yaml", out=tmp_path / "rerun", **keys).complete
    assert "optimistic" in str(bench.load_run(tmp_path / "rerun").report.notes)

    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    folder = run.folder / "report"
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "report.tex"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=folder, text=True)
    assert all(title in text for title in ("Search spaces", "Chosen settings", "50,000"))


@pytest.mark.ray
def test_the_notebook_runs_in_a_kernel(tmp_path):
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    sweep, _, exported = (each.data for each in outputs if each.output_type == "execute_result")
    assert all(name in sweep["text/html"] for name in ("net", "cos-gin", "<table"))
    assert any("image/png" in each.get("data", ()) for each in outputs)
    assert "spread" in exported["text/html"]
    assert bench.load_run(tmp_path / "runs/notebook").complete
