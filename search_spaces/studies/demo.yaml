description: The CoS models against their backbones on generated graphs, offline, in about a minute
methods: [cos-gin, cos-gcn, gin, gcn]
datasets: [demo-cycles, demo-motifs, demo-communities]
folds: 3
trials: 4
epochs: 20
space:
  base: default
  hidden_channels: [32, 16]
  batch_size: 32
