# `paper` follows each method's released code. The first default values are its settings, at a size
# that a laptop can afford, but with a score that also sees a graph's size. Weight averaging has been
# tried on classifiers only.
ocgin: &one_class
  ignores: [dropout]
  default:
    lr: [0.001, 0.003, 0.0003]
    averaging: 0.0
    weight_decay: 5e-4
    size_prior: [true, smaller, larger, false]
  paper:
    batch_size: 32
    hidden_channels: 128
    num_layers: 5
    readout: mean
    weight_decay: 5e-4
ocgcn: *one_class

glocalkd: &distillation
  ignores: [readout]
  default:
    lr: [0.001, 0.0001, 0.003]
    averaging: 0.0
    dropout: [0.1, 0.0]
    standardise: [false, true]
    clip: 0.1
    size_prior: [true, smaller, larger, false]
  paper:
    released: true
    lr: 1e-4
    lr_step: 50
    lr_unit: steps
    lr_decay: 0.5
    weight_decay: 0.0
    batch_size: 300
    hidden_channels: 512
    dropout: 0.1
    standardise: false
    clip: 0.1
glocalkd-cos-gcn: *distillation

ocgtl:
  ignores: [dropout, readout]
  default:
    lr: [0.001, 0.003, 0.0003]
    averaging: 0.0
    hidden_channels: [32, 16]
    num_layers: [4, 2, 3]
    size_prior: [true, smaller, larger, false]
  paper:
    batch_size: 128
    hidden_channels: 32
    num_layers: 4
    weight_decay: 0.0
    lr_step: 100
    lr_decay: 0.5

cos-gcn-ablation:
  like: cos-gcn
