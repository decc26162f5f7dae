"""A new model, from its first sweep to the LaTeX for a paper.

The model reads bond features and a random-walk encoding, and brings its own schedule. It is
compared under a budget of parameters, one more baseline is added, and its best settings are saved.

    python through_review.py [MOLECULES.csv LABEL_COLUMN]

Without arguments it runs on a few generated molecules, in seconds.
"""

import sys
from itertools import product
from pathlib import Path

import torch
from torch import nn
from torch_geometric.nn import GINEConv, global_add_pool
from torch_geometric.transforms import AddRandomWalkPE

import bench

WALK_LENGTH = 8


class WalkGINE(nn.Module):
    transform = AddRandomWalkPE(WALK_LENGTH, attr_name="pe")
    search_space = {"hidden_channels": [32, 64, 256], "num_layers": [2, 3]}  # noqa: RUF012

    def __init__(self, in_channels, out_channels, edge_dim, hidden_channels, num_layers):
        super().__init__()
        width = hidden_channels
        self.pe_norm = nn.BatchNorm1d(WALK_LENGTH)
        self.encoder = nn.Linear(in_channels + WALK_LENGTH, width)
        self.convs = nn.ModuleList(
            GINEConv(nn.Sequential(nn.Linear(width, width), nn.ReLU()), edge_dim=edge_dim)
            for _ in range(num_layers)
        )
        self.head = nn.Linear(width, out_channels)

    def forward(self, x, pe, edge_index, edge_attr, batch):
        x = self.encoder(torch.cat([x, self.pe_norm(pe)], dim=1))
        for conv in self.convs:
            x = x + conv(x, edge_index, edge_attr)
        return self.head(global_add_pool(x, batch))

    def configure_optimizers(self):
        optimiser = torch.optim.AdamW(self.parameters(), lr=0.003, weight_decay=0.01)
        return optimiser, torch.optim.lr_scheduler.StepLR(optimiser, step_size=10, gamma=0.5)


def generated_molecules():
    """Two rings on a chain, labelled by whether one has five atoms."""
    rows = ["smiles,five_ring"]
    for first, second, chain, end in product(
        (4, 5, 6, 7), (6, 8), range(1, 5), ("", "O", "N", "F")
    ):
        smiles = f"C1{'C' * (first - 1)}1{'C' * chain}C({end or 'C'})C1{'C' * (second - 1)}1"
        rows.append(f"{smiles},{int(first == 5)}")
    Path("rings.csv").write_text("\n".join(rows))
    return "rings.csv", "five_ring"


table, column = sys.argv[1:] or generated_molecules()
study = {"datasets": table, "label_columns": column, "max_parameters": "50k"}
if not sys.argv[1:]:
    study |= {"folds": 3, "trials": 2, "epochs": 25, "serial": True}
    study["space"] = {"base": "default", "batch_size": 8}

bench.sweep(study, methods=[WalkGINE, "gin"], out="runs/review", report=False)

# A reviewer asks for one more baseline. Only its fits are trained.
run = bench.sweep(study, methods=["trees"], out="runs/review")
print(run.leaderboard)

best = bench.best_study("runs/review", out="runs/best.yaml")
print("Recommended:", best["space"]["methods"]["walk-gine"])
print("For the paper: leaderboard.tex and appendix.tex in", run.folder / "report")
