"""Why some cells are far from the paper's: one change to the first configuration at a time.

Only validation scores are read, and nothing found here changes the study.
"""

from pathlib import Path

import pandas as pd

import bench
from experiments.leaderboard.study import STUDY

RAW, NO_NORM = {"standardise": False}, {"norm": False}
PROBES = {
    "ENZYMES": {
        "raw attributes": {"methods": "gin,gcn,cos-gcn"} | RAW,
        "raw attributes and no batch norm": {"methods": "gcn,cos-gcn"} | RAW | NO_NORM,
    },
    "MUTAG": {"no batch norm": {"methods": "gcn"} | NO_NORM},
    "DD": {"sum readout": {"methods": "gin,gcn", "readout": "sum"}},
    "NCI1": {
        "no weight averaging": {"methods": "gin", "averaging": 0.0},
        "width 128 and max readout": {"methods": "gcn", "hidden_channels": 128, "readout": "max"},
    },
    "REDDIT-MULTI-5K": {"50 epochs": {"methods": "gin", "epochs": 50}},
}


def run_probes(main: bench.SweepResult, runs: Path) -> pd.DataFrame:
    """Mean best validation accuracy over the folds, in the study and after each change."""
    fits = [
        bench.sweep(
            STUDY,
            methods=list(dict.fromkeys(",".join(v["methods"] for v in own.values()).split(","))),
            datasets=dataset,
            variants=own,
            trials=1,
            out=runs / f"{STUDY}-probes" / dataset,
            report=False,
            progress=True,
        ).fits
        for dataset, own in PROBES.items()
    ]
    cell = ["dataset", "method"]
    before = main.fits.query("number == 0").groupby(cell).score.mean().rename("before")
    after = pd.concat(fits).groupby([*cell, "variant"], as_index=False).score.agg(after="mean")
    return after.join(before, on=cell).round(4)
