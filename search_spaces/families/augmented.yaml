# `paper` holds each method's own published settings, as the CoS-GNN paper used those.
# A combination keeps its backbone's axes, so that the two differ in the add-on alone.

cos-sage: {like: cos-gcn}
cos-gat:
  like: cos-gcn
  wide: &heads {heads: [4, 1, 8]}

rgin:
  paper: &standard-gin
    lr: 0.01
    lr_step: 50
    lr_decay: 0.5
    weight_decay: 0.0
    batch_size: 32
    hidden_channels: 64
    num_layers: 4
    readout: sum

dropgnn:
  default: {readout: [sum, mean], drop: [nodes, inputs]}
  paper:
    <<: *standard-gin
    batch_size: [32, 128]
    hidden_channels: [32, 16, 64]
    dropout: [0.5, 0.0]
    drop: inputs
  wide: {runs: [0, 10, 40]}

gsn-v:
  default: {max_cycle: [6, 3], max_clique: [4, 3]}
  paper:
    <<: *standard-gin
    lr: [0.001, 0.01]
    hidden_channels: [64, 32]
    readout: [mean, sum]
    dropout: [0.0, 0.5]
    max_cycle: [3, 6, 10, 12]
    max_clique: [4, 3]
    induced: false
  wide: {max_cycle: [6, 3, 5, 8, 12], max_clique: [4, 3, 5], induced: [true, false]}

nested-gcn:
  like: gcn
  default: &nested {readout: [mean, sum], hops: [3, 2]}
  paper: &nested-paper
    lr: 0.01
    lr_step: 50
    lr_decay: 0.5
    weight_decay: 0.0
    batch_size: 128
    hidden_channels: 32
    num_layers: 4
    readout: mean
    hops: 3
  wide: &nested-wide {hops: [3, 2, 4, 5]}
nested-gin: {default: *nested, paper: {<<: *nested-paper, train_eps: true}, wide: *nested-wide}

lagin: &local
  default: {consistency: [1.0, 0.0]}
  wide: {draws: [2, 1, 4]}
lagcn: {<<: *local, like: gcn}

g-mixup-gin: &g-mixup
  like: gin
  default: {mixup_strength: [0.2, 0.01]}
  wide: &g-mixup-wide {mixup_ratio: [0.15, 0.05, 0.5], mixup_strength: [0.2, 0.01, 0.5]}
g-mixup-gcn: {<<: *g-mixup, like: gcn}
g-mixup-sage: {<<: *g-mixup, like: sage}
g-mixup-gat: {<<: *g-mixup, like: gat}
g-mixup-cos-gin: {<<: *g-mixup, like: cos-gin}
g-mixup-cos-gcn: {<<: *g-mixup, like: cos-gcn}
g-mixup-cos-sage: {<<: *g-mixup, like: cos-gcn}
g-mixup-cos-gat: {<<: *g-mixup, like: cos-gcn, wide: {<<: [*g-mixup-wide, *heads]}}

dummy-gin: &dummy
  like: gin
  default: {dummy_weight: [1.0, 0.1]}
  wide: &dummy-wide {dummy_weight: [1.0, 0.01, 0.1, 10.0]}
dummy-gcn: {<<: *dummy, like: gcn, paper: *dummy-wide}
dummy-sage: {<<: *dummy, like: sage}
dummy-gat: {<<: *dummy, like: gat}
dummy-cos-gin: {<<: *dummy, like: cos-gin}
dummy-cos-gcn: {<<: *dummy, like: cos-gcn, paper: *dummy-wide}
dummy-cos-sage: {<<: *dummy, like: cos-gcn}
dummy-cos-gat: {<<: *dummy, like: cos-gcn, wide: {<<: [*dummy-wide, *heads]}}

mvpool-gin: &mvpool
  like: gin
  default: {pool_ratio: [0.8, 0.5]}
  wide: &mvpool-wide {pool_ratio: {low: 0.2, high: 0.95, first: 0.8}}
mvpool-gcn: {<<: *mvpool, like: gcn}
mvpool-sage: {<<: *mvpool, like: sage}
mvpool-gat: {<<: *mvpool, like: gat}
mvpool-cos-gin: {<<: *mvpool, like: cos-gin}
mvpool-cos-gcn: {<<: *mvpool, like: cos-gcn}
mvpool-cos-sage: {<<: *mvpool, like: cos-gcn}
mvpool-cos-gat: {<<: *mvpool, like: cos-gcn, wide: {<<: [*mvpool-wide, *heads]}}
