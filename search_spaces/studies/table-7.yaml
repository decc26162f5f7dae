description: MVPool on GCN and on CoS-GCN
methods: [mvpool-gcn, mvpool-cos-gcn]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: mvpool-gcn
small:
  datasets: [MUTAG, BZR]
