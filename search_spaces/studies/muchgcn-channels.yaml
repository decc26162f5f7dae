description: MuchGCN's channel expansion from 1 to 4, at two depths (its Table 3)
methods: [muchgcn-mh]
# The text does not name the data set. PROTEINS is the one on which it found depth to matter.
datasets: [PROTEINS]
vary:
  num_layers: [2, 3]
  expansion: [1, 2, 3, 4]
metric: accuracy
space:
  base: paper
  assign_ratio: 0.25
sampler: grid
pruning: false
epochs: 100
small:
  datasets: [PTC_MR]
  max_graphs: 30
  epochs: 2
