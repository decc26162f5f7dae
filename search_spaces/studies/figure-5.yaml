description: Accuracy of GCN and CoS-GCN as edges are removed
methods: [gcn, cos-gcn]
datasets: [NCI1]
vary:
  remove_edges: [0, 0.01, 0.05, 0.1, 0.15, 0.2]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
small:
  max_graphs: 45
