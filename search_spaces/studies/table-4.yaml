description: The CoS models against their backbones on the OGB molecules
methods: [gcn, cos-gcn, gin, cos-gin]
datasets: [ogbg-molhiv, ogbg-molpcba]
per_dataset:
  ogbg-molhiv: {metric: auroc}
  ogbg-molpcba: {metric: auprc}

# The paper states no settings for this table. These are those of OGB's baselines.
epochs: 100
repeats: 10
space:
  lr: 0.001
  batch_size: 32
  hidden_channels: 300
  num_layers: 5
  readout: mean
  dropout: 0.5
  patience: 100
  methods:
    gcn: {norm: true}
    cos-gcn: {norm: true}

# Two small sets of the same kinds: one task, and several with gaps.
small:
  datasets: [bbbp, tox21]
  per_dataset:
    bbbp: {metric: auroc}
    tox21: {metric: auprc}
  max_graphs: 60
  epochs: 2
