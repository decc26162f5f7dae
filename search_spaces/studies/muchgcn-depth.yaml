description: MuchGCN against DiffPool with as many clusters, by depth (its Table 2)
methods: [diffpool-gcn, muchgcn-mh]
# The text does not name the data set. PROTEINS is the one on which it found depth to matter.
datasets: [PROTEINS]
variants:
  r=0.25: {assign_ratio: 0.25}
  r=0.5: {methods: diffpool-gcn, assign_ratio: 0.5}
  r=1: {methods: diffpool-gcn, assign_ratio: 1.0}
vary:
  num_layers: [2, 3, 4]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 100
small:
  datasets: [PTC_MR]
  max_graphs: 30
  epochs: 2
