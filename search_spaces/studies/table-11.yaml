description: CoS-GCN without each group of node statistics
methods: [cos-gcn]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
variants:
  all: {}
  w/o Dg:
    without_statistics: node:degree
  w/o Tri:
    without_statistics: node:triangles
  w/o CK:
    without_statistics: node:clique_size+node:clique_count+node:core_number
  w/o TCo:
    without_statistics: node:clustering
  w/o SCo:
    without_statistics: node:square_clustering
  w/o TCK:
    without_statistics: node:triangles+node:clique_size+node:clique_count+node:core_number
  w/o DT:
    without_statistics: node:degree+node:triangles
  w/o DCK:
    without_statistics: node:degree+node:clique_size+node:clique_count+node:core_number
  w/o n_quant:
    without_statistics: node:clustering+node:square_clustering
  w/o n_sub:
    without_statistics: node:degree+node:triangles+node:clique_size+node:clique_count+node:core_number
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: cos-gcn (all)
small:
  datasets: [MUTAG]
  max_graphs: 45
