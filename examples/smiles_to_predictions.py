"""From a CSV of SMILES to a leaderboard, an exported model and predictions. It needs RDKit.

From the shell:
    cosgnn sweep --methods cos-gin,gin --datasets molecules.csv --label-columns kind --out RUN
    cosgnn export RUN --out MODEL
    cosgnn predict MODEL new.csv --out predictions.csv
"""

import shutil
from pathlib import Path

import pandas as pd

import bench

folder = Path("runs/molecules")
folder.mkdir(parents=True, exist_ok=True)

# Toy data, labelled by construction: each skeleton with an acid group and with an amine group.
skeletons = ["C" * n + end for n in range(1, 5) for end in ("", "C(C)", "OC", "c1ccccc1", "C1CC1")]
groups = {"acid": "C(=O)O", "amine": "CN"}
rows = [(skeleton + group, kind) for skeleton in skeletons for kind, group in groups.items()]
pd.DataFrame(rows, columns=["smiles", "kind"]).to_csv(folder / "molecules.csv", index=False)
(folder / "new.csv").write_text("smiles\nOC(=O)c1ccncc1\nNCCc1ccsc1\nnot-a-molecule\n")

result = bench.sweep(
    methods=["cos-gin", "gin"],
    datasets=[folder / "molecules.csv"],
    label_columns="kind",
    trials=2,
    folds=4,
    epochs=20,
    serial=True,  # Leave this out to use every core, through Ray.
    out=folder / "run",
)
print(result.leaderboard.to_string(index=False))

shutil.rmtree(folder / "model", ignore_errors=True)  # An export never overwrites.
exported = bench.export_model(result.folder, out=folder / "model")
print(*exported.notes, sep="\n")

predictions = bench.load_model(folder / "model").predict(folder / "new.csv")
predictions.to_csv(folder / "predictions.csv", index=False)
print(predictions.to_string(index=False))
