"""The README, the tutorial and the guides, followed step by step at a small size."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.cli import main
from cosgnn.data.loading import load_dataset
from search_spaces.study import load_study
from tests.bench.support import write_tu
from tests.docs.pages import PAGES, ROOT, blocks
from tests.molecules import AMINES

SMALL = {"folds": 3, "trials": 1, "epochs": 2, "repeats": 1, "max_graphs": 30, "device": "cpu"}
# `make test-install` and `make test-slurm` run these, and CI itself runs make.
RUN_ELSEWHERE = {"python3.14", "source", "pip", "sbatch", "make"}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """Generated graphs under the names of the real data sets."""
    folder = tmp_path_factory.mktemp("data")
    for name in ("MUTAG", "PTC_MR", "BZR"):
        write_tu(folder, name, load_dataset("demo-cycles"))
    return folder


@pytest.fixture
def follow(stand_ins, tmp_path, monkeypatch):
    def small_study(source, **keys):
        return load_study(source, **keys | SMALL | {"serial": not keys.get("address")})

    monkeypatch.setattr("bench.api.load_study", small_study)
    monkeypatch.setattr("reports.figures.gallery.draw_figures", lambda report: [])  # For speed.
    monkeypatch.setenv("COSGNN_DATA", str(stand_ins))
    monkeypatch.chdir(tmp_path)
    assay = pd.DataFrame({"smiles": AMINES, "logp": [len(smiles) / 7 for smiles in AMINES]})
    assay["active"] = ["yes" if "S" in smiles else "no" for smiles in AMINES]
    assay.to_csv("assay.csv", index_label="id")
    # Several tests have a module of this name, each in its own folder.
    monkeypatch.setattr(sys, "path", [*sys.path])
    sys.modules.pop("my_model", None)
    yield _follow
    sys.modules.pop("my_model", None)


def _follow(page):
    for number, block in enumerate(blocks(page)):
        if block.file:
            Path(block.file).write_text(block.text)
        elif block.language == "python":
            (script := Path(f"script_{number}.py").absolute()).write_text(block.text)
            runpy.run_path(str(script), run_name="__main__")
        for program, *arguments in block.commands:
            if program == "cosgnn":
                with pytest.raises(SystemExit) as ended:
                    main(arguments)
                assert ended.value.code == 0, arguments
            elif program not in RUN_ELSEWHERE:
                if not shutil.which(program):
                    pytest.skip(f"{program} is not installed")
                subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, check=True)


def ranked(run):
    return set(bench.load_run(run).leaderboard["Method"])


def test_the_tutorial_ends_with_a_table_in_a_paper(follow):
    follow("docs/tutorial.md")
    paper = subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True)
    assert all(name in paper for name in ("cos-gin", "wl-oa", "trees", "auto", "MUTAG"))


def test_compare_your_model(follow):
    follow("docs/guides/compare-your-model.md")
    assert ranked("runs/mine") == {"my-net", "walk-net", "gin", "wl-oa"}


def test_readme(follow):
    guide = blocks("docs/guides/compare-your-model.md")[0]
    Path(guide.file).write_text(guide.text)
    follow("README.md")
    assert "my-net" in ranked("runs/mine") and "auto" in ranked("runs/assay")


def test_use_your_data(follow):
    follow("docs/guides/use-your-data.md")
    assert "mae" in set(bench.load_run("runs/logp").results.metric)
    assert ranked("runs/rings") == {"cos-gin", "wl"}


@pytest.mark.ray
def test_run_on_a_cluster(follow):
    with bench.local_ray(cpus=1):
        follow("docs/guides/run-on-a-cluster.md")
    alone, joined = (bench.load_run(run).results.value for run in ("runs/large", "runs/cluster"))
    assert len(alone) and alone.equals(joined)


@pytest.mark.ray
def test_use_your_own_tuner(follow):
    follow(page := "docs/guides/use-your-own-tuner.md")
    assert blocks(page)[0].text == (ROOT / "examples/own_tuner.py").read_text()
    curves = [pd.read_csv(file) for file in Path().glob("runs/*/*/progress.csv")]
    assert len(curves) == 8 and min(map(len, curves)) < max(map(len, curves)) == 16
    assert max(curve.validation_score.max() for curve in curves) > 0.8
    assert not any("test" in column for column in curves[0])
    assert len(list(Path().glob("runs/*/*/events.out.tfevents.*"))) == 8


def test_reproduce_the_papers(follow):
    follow("docs/guides/reproduce-the-papers.md")
    cells = pd.read_csv("reports/table-2/cells.csv")
    assert cells.method.nunique() == 5 and (cells["mean"].round(3) == 0.883).any()


def test_ship_the_winner(follow):
    follow("docs/guides/ship-the-winner.md")
    table = pd.read_csv("predictions.csv")
    assert list(table.prediction.isin(["yes", "no"])) == [True, True, False]
    assert list(table.skipped.notna()) == [False, False, True]


def test_every_guide_is_followed():
    guides = {page.stem for page in PAGES if page.parent == ROOT / "docs/guides"}
    assert guides and all(f"test_{name.replace('-', '_')}" in globals() for name in guides)
