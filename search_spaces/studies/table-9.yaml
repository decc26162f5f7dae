description: Out-of-distribution generalisation on the GOOD data sets
methods: [gcne, gine, cos-gcn, cos-gin]
datasets: [
  good-motif-base-covariate, good-motif-base-concept,
  good-motif-size-covariate, good-motif-size-concept,
  good-hiv-scaffold-covariate, good-hiv-scaffold-concept,
  good-hiv-size-covariate, good-hiv-size-concept,
  good-sst2-length-covariate, good-sst2-length-concept,
]
per_dataset:
  good-sst2-length-covariate: &virtual {space: {methods: {gine: {virtual_node: true}}}}
  good-sst2-length-concept: *virtual
  good-hiv-scaffold-covariate: &hiv {<<: *virtual, metric: auroc}
  good-hiv-scaffold-concept: *hiv
  good-hiv-size-covariate: *hiv
  good-hiv-size-concept: *hiv

# GOOD's settings for its plain baseline, which the paper follows. That baseline is `gine` here, and
# has a virtual node on all but GOOD-Motif.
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
  patience: 200
  methods:
    gcne: &good {node_dropout: 0.5, residual: false, last_relu: false, head: linear}
    gine: {<<: *good, inner_ratio: 2}
    cos-gcn: {dropout: 0.5, norm: true}
    cos-gin: {dropout: 0.5}

small:
  datasets: [good-motif-base-covariate-small, good-hiv-size-covariate-small]
  epochs: 2
