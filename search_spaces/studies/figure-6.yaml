description: CoS-GCN's training and validation loss
methods: [cos-gcn]
datasets: [REDDIT-BINARY]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
small:
  datasets: [IMDB-BINARY]
  epochs: 10
