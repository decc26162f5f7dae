description: MuchGCN against 10 methods on 7 data sets (its Table 1)
methods: [
  wl, graphlet, gcn, sage, patchy-san, dcnn, dgcnn, ecc,
  diffpool, diffpool-gcn, muchgcn-m, muchgcn-h, muchgcn-mh,
]
datasets: [PTC_MR, DD, PROTEINS, COLLAB, IMDB-BINARY, IMDB-MULTI, REDDIT-MULTI-12K]
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 100
reference: muchgcn-mh
small:
  datasets: [PTC_MR]
  max_graphs: 30
  epochs: 2
