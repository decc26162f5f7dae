# MuchGCN and its baselines. For the pooling networks, num_layers counts levels and steps counts
# the message-passing layers of each. `paper` holds the settings of each method's own authors.
muchgcn-m:
  ignores: [num_layers]
  default:
    readout: [max, mean, sum]
    clip: 2.0
    steps: [3, 2, 4]
    expansion: [4, 2]
  paper: &muchgcn_paper
    <<: &constant_rate {lr: 0.001, lr_decay: 1.0, weight_decay: 0.0}
    batch_size: 20
    hidden_channels: 64
    dropout: 0.0
    clip: 2.0
    steps: 3
  wide:
    steps: {low: 1, high: 5, first: 3}
    expansion: [4, 2, 3]

muchgcn-h:
  ignores: [num_layers]
  default: &levels
    readout: [max, mean, sum]
    clip: 2.0
    steps: [3, 2]
    num_layers: [2, 3]
    assign_ratio: [0.1, 0.25]
    entropy_weight: [0.1, 0.0, 1.0]
  paper: &levels_paper
    <<: *muchgcn_paper
    num_layers: [2, 3]
    assign_ratio: [0.1, 0.25]
    max_clusters: 0
  wide: &levels_wide
    steps: {low: 1, high: 5, first: 3}
    num_layers: [2, 3, 4]
    assign_ratio: [0.1, 0.25, 0.5]
    max_clusters: [100, 25, 250]

muchgcn-mh:
  ignores: [num_layers]
  default: {<<: *levels, expansion: [4, 2]}
  paper: *levels_paper
  wide: {<<: *levels_wide, expansion: [4, 2, 3]}

diffpool: &diffpool
  ignores: [num_layers]
  default: *levels
  paper: {<<: *levels_paper, entropy_weight: [1.0, 0.0]}
  wide: {<<: *levels_wide, link_weight: [1.0, 0.0]}

diffpool-gcn: *diffpool

dgcnn:
  ignores: [readout]
  default:
    lr: [0.001, 0.003, 0.0001]
    hidden_channels: [32, 64]
    dropout: [0.5, 0.2]
    size_quantile: [0.6, 0.9]
  paper:
    <<: *constant_rate
    lr: [0.0001, 0.00001]
    batch_size: 50
    hidden_channels: 32
    size_quantile: [0.6, 0.9]

ecc:
  default:
    hidden_channels: [32, 64]
    num_layers: [3, 2]
    dropout: [0.05, 0.25]
  paper:
    lr: [0.01, 0.001]
    batch_size: 32
    hidden_channels: [32, 64]
    readout: mean
    dropout: [0.05, 0.25]

dcnn:
  ignores: [hidden_channels, num_layers, readout, dropout]
  default:
    lr: [0.05, 0.01, 0.1]
    hops: [3, 2, 5]
  paper: {<<: *constant_rate, lr: 0.05, batch_size: 32, hops: 3}
  wide:
    lr: {low: 1e-3, high: 0.2, log: true, first: 0.05}
    hops: {low: 1, high: 8, first: 3}

patchy-san:
  ignores: [num_layers, readout]
  default:
    hidden_channels: [16, 32, 64]
    dropout: [0.5, 0.2]
    field_size: [10, 5]
  paper: {<<: *constant_rate, batch_size: 25, hidden_channels: 16, field_size: [10, 5]}
  wide: {field_size: [10, 5, 20]}
