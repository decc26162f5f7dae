description: Anomaly detection with OCGCN, GLocalKD as released on GCN and on CoS-GCN, and the node count
task: anomaly
methods: [ocgcn, glocalkd, glocalkd-cos-gcn, node-count]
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
# The released code pads to the data set's largest graph, which training may not include.
per_dataset:
  AIDS:
    space: {methods: {glocalkd: {max_nodes: 95}, glocalkd-cos-gcn: {max_nodes: 95}}}
  BZR:
    space: {methods: {glocalkd: {max_nodes: 57}, glocalkd-cos-gcn: {max_nodes: 57}}}
  COX2:
    space: {methods: {glocalkd: {max_nodes: 56}, glocalkd-cos-gcn: {max_nodes: 56}}}
  DHFR:
    space: {methods: {glocalkd: {max_nodes: 71}, glocalkd-cos-gcn: {max_nodes: 71}}}
  PROTEINS_full:
    space: {methods: {glocalkd: {max_nodes: 620}, glocalkd-cos-gcn: {max_nodes: 620}}}
  ENZYMES:
    space: {methods: {glocalkd: {max_nodes: 126}, glocalkd-cos-gcn: {max_nodes: 126}}}
  COIL-RAG:
    space: {methods: {glocalkd: {max_nodes: 11}, glocalkd-cos-gcn: {max_nodes: 11}}}
  Letter-high:
    space: {methods: {glocalkd: {max_nodes: 9}, glocalkd-cos-gcn: {max_nodes: 9}}}
  Letter-low:
    space: {methods: {glocalkd: {max_nodes: 8}, glocalkd-cos-gcn: {max_nodes: 8}}}
  Letter-med:
    space: {methods: {glocalkd: {max_nodes: 9}, glocalkd-cos-gcn: {max_nodes: 9}}}
  Synthie:
    space: {methods: {glocalkd: {max_nodes: 100}, glocalkd-cos-gcn: {max_nodes: 100}}}
small:
  datasets: [BZR, AIDS]
  variants: {}
