description: Out-of-distribution generalisation on the GOOD data sets
methods: [gcn, gin, cos-gcn, cos-gin]
datasets: [
  good-motif-base-covariate, good-motif-base-concept,
  good-motif-size-covariate, good-motif-size-concept,
  good-hiv-scaffold-covariate, good-hiv-scaffold-concept,
  good-hiv-size-covariate, good-hiv-size-concept,
  good-sst2-length-covariate, good-sst2-length-concept,
]
per_dataset:
  good-hiv-scaffold-covariate: &hiv {metric: auroc}
  good-hiv-scaffold-concept: *hiv
  good-hiv-size-covariate: *hiv
  good-hiv-size-concept: *hiv

# GOOD's settings for its plain baseline, which the paper follows.
epochs: 200
repeats: 10
space:
  lr: 0.001
  lr_step: 150
  lr_decay: 0.1
  batch_size: 32
  hidden_channels: 300
  num_layers: 3
  readout: mean
  dropout: 0.5
  patience: 200
  methods:
    gcn: {norm: true}
    cos-gcn: {norm: true}

small:
  datasets: [good-motif-base-covariate-small, good-hiv-size-covariate-small]
  epochs: 2
