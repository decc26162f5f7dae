# For budgets of 32 trials or more: continuous rates, more sizes, and regularisation.
base: default
lr: {low: 1e-4, high: 2e-2, log: true, first: 0.003}
weight_decay: {low: 1e-7, high: 1e-2, log: true, first: 1e-6}
lr_decay: [1.0, 0.5]
batch_size: [32, 16, 64, 128, 256]
hidden_channels: [64, 16, 32, 128, 256]
num_layers: {low: 1, high: 6, first: 3}
dropout: {low: 0.0, high: 0.7, first: 0.2}
patience: 100

methods:
  cos-gin: {scaling: [log, raw]}
  cos-gcn: {norm: [true, false], scaling: [log, raw]}
  gcn: {norm: [true, false]}
  sage: {norm: [true, false]}
  gat: {norm: [true, false], heads: [4, 1, 8]}
