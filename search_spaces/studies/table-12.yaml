description: CoS-GCN without each group of graph statistics
methods: [cos-gcn]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
variants:
  all: {}
  w/o Tri:
    without_statistics: graph:triangles
  w/o Cli:
    without_statistics: graph:clique_size
  w/o Bri:
    without_statistics: graph:has_bridge
  w/o ClCo:
    without_statistics: graph:average_clustering
  w/o Effi:
    without_statistics: graph:global_efficiency+graph:local_efficiency
  w/o TBri:
    without_statistics: graph:triangles+graph:has_bridge
  w/o ClBri:
    without_statistics: graph:clique_size+graph:has_bridge
  w/o TrCl:
    without_statistics: graph:triangles+graph:clique_size
  w/o g_quant:
    without_statistics: graph:average_clustering+graph:global_efficiency+graph:local_efficiency
  w/o g_sub:
    without_statistics: graph:triangles+graph:clique_size+graph:has_bridge
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: cos-gcn (all)
small:
  datasets: [MUTAG]
  max_graphs: 45
