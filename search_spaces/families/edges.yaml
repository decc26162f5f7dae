# The networks on the shared block get the same axes, so that they differ in the convolution alone.
# `paper` holds each one's published settings for molecules.

gine: &block
  default: &axes
    walk_steps: [16, 0]
    node_dropout: [0.0, 0.2]
    feed_forward: [false, true]
  wide:
    <<: *axes
    node_dropout: [0.0, 0.1, 0.2, 0.5]
    residual: [true, false]
    readout_layers: [last, all]
  paper:
    <<: &ogb
      batch_size: 32
      hidden_channels: 300
      num_layers: 5
      readout: mean
      weight_decay: 0.0
      node_dropout: 0.5
      residual: false
      last_relu: false
      head: linear
    inner_ratio: 2
    train_eps: true
gine-vn: *block
cos-gine: *block
gcne: {<<: *block, paper: *ogb}

gatedgcn:
  <<: *block
  paper:
    optimizer: adamw
    lr: 1e-4
    weight_decay: 1e-5
    warmup_epochs: 5
    cosine: true
    lr_decay: 1.0
    clip: 1.0
    batch_size: 32
    readout: mean
    dropout: 0.0
    feed_forward: true
    walk_steps: 20

pna:
  <<: *block
  paper: {batch_size: 128, hidden_channels: 80, num_layers: 4, readout: mean, dropout: 0.0}

gps:
  default: {walk_steps: [16, 0], node_dropout: [0.0, 0.2]}
  wide: {node_dropout: [0.0, 0.1, 0.2, 0.5], walk_steps: [16, 0], heads: [4, 1, 8]}
  paper:
    optimizer: adamw
    weight_decay: 1e-5
    warmup_epochs: 50
    cosine: true
    lr_decay: 1.0
    clip: 1.0
    batch_size: 32
    hidden_channels: 64
    num_layers: 10
    readout: sum
    dropout: 0.0
    walk_steps: 20

dmpnn:
  default:
    lr: [0.001, 0.003, 0.0003]
    hidden_channels: [300, 128]
    readout: [sum, mean]
    dropout: [0.0, 0.2]
    node_dropout: [0.0, 0.2]
  wide: {hidden_channels: [300, 64, 128, 600], readout: [sum, mean], node_dropout: [0.0, 0.1, 0.2]}
  paper: {batch_size: 64, hidden_channels: 300, readout: sum, dropout: 0.0, weight_decay: 0.0}
