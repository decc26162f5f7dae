description: G-Mixup and the dummy node, on GCN and on CoS-GCN
methods: [g-mixup-gcn, g-mixup-cos-gcn, dummy-gcn, dummy-cos-gcn]
datasets: [BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109, PROTEINS_full, ENZYMES]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
small:
  datasets: [MUTAG, BZR]
