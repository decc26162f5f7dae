description: MuchGCN's cluster ratio and message-passing steps (its Figure 2)
methods: [muchgcn-mh]
# The text does not name the data set. PROTEINS is the one on which it found depth to matter.
datasets: [PROTEINS]
# Nor does it list the values.
vary:
  assign_ratio: [0.1, 0.25, 0.5]
  steps: [1, 2, 3, 4]
metric: accuracy
space:
  base: paper
  num_layers: 2
sampler: grid
pruning: false
epochs: 100
small:
  datasets: [PTC_MR]
  max_graphs: 30
  epochs: 2
