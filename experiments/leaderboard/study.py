"""The shipped study `leaderboard`, and its check against an outside result."""

from pathlib import Path

import bench
from search_spaces.study import load_study

STUDY = "leaderboard"
WITH_PUBLISHED_SPLITS = {
    **{name: {} for name in ("DD", "ENZYMES", "IMDB-BINARY", "IMDB-MULTI", "NCI1")},
    **{name: {} for name in ("REDDIT-BINARY", "REDDIT-MULTI-5K")},
    "PROTEINS_full": {"features": "labels"},  # Errica et al. leave its attributes out.
}


def run_study(runs: Path, splits: str) -> tuple[bench.SweepResult, bench.SweepResult]:
    """The whole study, and GIN on the published splits under the same budgets."""
    budget_of = load_study(STUDY).budget_of
    # The shorter run is first, so that a missing split file stops the command at once.
    check = bench.sweep(
        STUDY,
        methods="gin",
        datasets=list(WITH_PUBLISHED_SPLITS),
        per_dataset={name: budget_of(name) | own for name, own in WITH_PUBLISHED_SPLITS.items()},
        splits=splits,
        out=runs / f"{STUDY}-published-splits",
        progress=True,
    )
    return bench.sweep(STUDY, out=runs / STUDY, progress=True), check
