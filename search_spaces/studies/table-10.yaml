description: Ablation of CoS-GCN's inputs and of how they are combined
methods: [cos-gcn-ablation, cos-gcn]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
variants:
  features: {methods: cos-gcn-ablation, inputs: features}
  node-statistics: {methods: cos-gcn-ablation, inputs: node-statistics}
  graph-statistics: {methods: cos-gcn-ablation, inputs: graph-statistics}
  joined-before: {methods: cos-gcn-ablation, inputs: joined-before}
  joined-after: {methods: cos-gcn-ablation, inputs: joined-after}
  linked: {methods: cos-gcn-ablation, inputs: linked}
metric: accuracy
space: paper
sampler: grid
pruning: false
epochs: 1000
reference: cos-gcn
small:
  datasets: [MUTAG, BZR]
