import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from bench.study.plan import make_plan
from experiments.leaderboard.__main__ import main
from search_spaces.study import load_study

ROOT = Path(__file__).parents[2]
KEPT = ROOT / "docs/leaderboard"


@pytest.fixture
def docs(tmp_path):
    shutil.copytree(KEPT, tmp_path / "leaderboard", ignore=shutil.ignore_patterns("*.png"))
    return tmp_path


@pytest.fixture(scope="module")
def means():
    return pd.read_csv(KEPT / "results.csv").pivot_table("value", "dataset", "method").round(9)


def rebuilt(docs):
    main(["--docs", str(docs)])
    return (docs / "leaderboard.md").read_text()


def row(page, label):
    """The cells of the first table row with this label."""
    line = next(line for line in page.splitlines() if line.startswith(f"| {label}"))
    return [cell.strip(" *_") for cell in line.split("|")[2:-1]]


def test_the_published_page_is_what_the_kept_results_give(docs):
    assert rebuilt(docs) == (ROOT / "docs/leaderboard.md").read_text()
    assert (docs / "leaderboard/critical-difference.png").read_bytes().startswith(b"\x89PNG")


def test_its_means_ranks_and_tests_are_scipys(means):
    page = (ROOT / "docs/leaderboard.md").read_text()
    ranks = stats.rankdata(-means, axis=1).mean(axis=0)
    for method, rank in zip(means, ranks, strict=True):
        shown_rank, shown_mean, *_ = map(float, row(page, f"{method} |")[:2])
        assert shown_rank == pytest.approx(rank, abs=0.0051)
        assert shown_mean == pytest.approx(100 * means[method].mean(), abs=0.051)
    for backbone in ("gin", "gcn"):
        expected = stats.wilcoxon((means[f"cos-{backbone}"] - means[backbone]).round(8)).pvalue
        assert float(row(page, f"cos-{backbone} against")[2]) == pytest.approx(expected, abs=5.1e-4)


def test_the_kept_results_are_the_whole_of_the_shipped_study():
    """If the defaults change, rerun the study, or give it the old ones as its own."""
    study, record = load_study("leaderboard"), json.loads((KEPT / "run.json").read_text())
    results = pd.read_csv(KEPT / "results.csv")
    cells = results.groupby(["method", "dataset"]).fold.nunique()
    assert cells.to_dict() == {(m, d): study.folds for m in study.methods for d in study.datasets}
    plan = make_plan(study)
    assert record["study"].get("portfolio", []) == plan.portfolio
    assert record["auto"] == plan.record({}).stored()["auto"]
    for name, space in plan.spaces.items():
        assert record["methods"][name]["space"] == space.describe()
    for name in study.datasets:
        assert record["datasets"][name]["budget"] == study.budget_of(name)


def test_the_readme_repeats_the_pages_means(means):
    shown = re.findall(r"^\| `([\w-]+)`[^|]*\| ([\d.]+) \|", (ROOT / "README.md").read_text(), re.M)
    assert len(shown) > 4
    assert dict(shown) == {name: f"{100 * means[name].mean():.1f}" for name, _ in shown}
