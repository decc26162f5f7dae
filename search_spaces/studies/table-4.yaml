description: The CoS models against their backbones on the OGB molecules
methods: [gcne, cos-gcn, gine, cos-gin, cos-gine]
datasets: [ogbg-molhiv, ogbg-molpcba]
per_dataset:
  ogbg-molhiv: {metric: auroc}
  ogbg-molpcba: {metric: auprc}

# The paper states no settings for this table. These are those of OGB's baselines, whose
# GCN and GIN have bond features in their messages. `cos-gine` adds CoS to that very GIN.
epochs: 100
repeats: 10
space:
  lr: 0.001
  batch_size: 32
  hidden_channels: 300
  num_layers: 5
  readout: mean
  patience: 100
  methods:
    gcne: &ogb {node_dropout: 0.5, residual: false, last_relu: false, head: linear}
    gine: &ogb-gin {<<: *ogb, inner_ratio: 2, train_eps: true}
    cos-gine: *ogb-gin
    cos-gcn: {dropout: 0.5, norm: true}
    cos-gin: {dropout: 0.5}

# Two small sets of the same kinds: one task, and several with gaps.
small:
  datasets: [bbbp, tox21]
  per_dataset:
    bbbp: {metric: auroc}
    tox21: {metric: auprc}
  max_graphs: 60
  epochs: 2
