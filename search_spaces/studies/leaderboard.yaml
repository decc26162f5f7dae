description: The published leaderboard, 10 methods on the CoS-GNN paper's 12 data sets, on a CPU budget
methods: [cos-gin, cos-gcn, gin, gcn, wl-oa, wl, trees, mlp, majority, auto]
datasets: [
  BZR, COX2, DD, ENZYMES, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K,
]
metric: accuracy
reference: auto
seed: 0
precision: float32
portfolio: []

# Set by cost alone. --trials and --epochs give every data set the same budget.
trials: 4
epochs: 100
per_dataset:
  NCI1: &medium {trials: 1, epochs: 80}
  NCI109: *medium
  DD: &large {trials: 1, epochs: 20}
  REDDIT-BINARY: *large
  REDDIT-MULTI-5K: *large

small:
  datasets: [MUTAG]
  max_graphs: 45
