description: t-SNE of the graph embeddings of GCN, and of CoS-GCN without and with graph statistics
methods: [gcn, cos-gcn-ablation, cos-gcn]
datasets: [REDDIT-BINARY]
variants:
  linked: {methods: cos-gcn-ablation, inputs: linked}
embeddings: true
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
small:
  datasets: [IMDB-BINARY]
