description: CoS-GNN against 12 methods on the 9 two-class data sets, by AUPRC
methods: [
  gcn, gat, sage, gin, g-mixup-gin, dummy-gin, dropgnn, rgin,
  nested-gin, gsn-v, lagcn, lagin, cos-gcn, cos-gin,
]
datasets: [BZR, COX2, DD, IMDB-BINARY, MUTAG, NCI1, NCI109, PROTEINS_full, REDDIT-BINARY]
metric: auprc
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: cos-gin
small:
  datasets: [MUTAG]
  max_graphs: 45
