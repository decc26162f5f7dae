description: Anomaly detection with OCGCN, and GLocalKD on GCN and on CoS-GCN
task: anomaly
methods: [ocgcn, glocalkd, glocalkd-cos-gcn]
datasets: [
  AIDS, BZR, COX2, DHFR, PROTEINS_full, ENZYMES,
  COIL-RAG, Letter-high, Letter-low, Letter-med, FRANKENSTEIN, Synthie,
]
# As in GLocalKD's code. On several sets this makes the larger class the anomalous one.
anomalous_class: first-graph
anomaly_validation: unlabelled
features: attributes
space: paper
epochs: 150
variants:
  25 epochs: {methods: ocgcn, epochs: 25}
reference: glocalkd
small:
  datasets: [BZR, AIDS]
  variants: {}
