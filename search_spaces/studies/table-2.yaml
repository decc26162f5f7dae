description: CoS-GNN against 15 methods on 12 data sets, by accuracy
methods: [
  wl, propagation, gcn, gat, sage, gin, g-mixup-gin, dummy-gin, dropgnn, rgin,
  nested-gcn, nested-gin, gsn-v, lagcn, lagin, cos-gcn, cos-gin,
]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: cos-gin
small:
  datasets: [MUTAG]
  max_graphs: 45
