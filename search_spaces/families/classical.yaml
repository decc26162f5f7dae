# Each kernel's default space has at most 8 configurations, so the default budget tries them all.
# The SVM's cost and the number of boosting rounds are picked inside a fit, as an epoch is.
wl: &wl
  ignores: &neural [
    lr, weight_decay, batch_size, patience, lr_step, lr_decay, cosine, averaging, clip, standardise,
    without_statistics, hidden_channels, num_layers, readout, dropout, norm, heads, scaling,
    train_eps, optimizer, warmup_epochs, class_weights, lr_unit,
  ]
  default: &depths {depth: [3, 1, 5, 2, 4, 0]}
  paper: *depths
  wide:
    depth: {low: 0, high: 8, first: 3}
    normalize: [true, false]
    edge_labels: [false, true]

wl-oa: *wl

propagation:
  ignores: *neural
  default: &bins
    depth: [4, 2, 8, 1]
    bin_width: [0.01, 0.0001]
  paper: *bins
  wide:
    depth: {low: 0, high: 12, first: 4}
    bin_width: [0.01, 0.1, 0.001, 0.0001, 0.00001]
    attribute_width: [0.1, 0.05, 0.25, 0.5]
    normalize: [true, false]

graphlet:
  ignores: *neural
  default: &graphlets
    node_labels: [true, false]
    normalize: [true, false]
  paper: *graphlets

majority:
  ignores: *neural

node-count:
  ignores: *neural
  default: &sides {side: [larger, smaller, either]}
  paper: *sides

wl-isolation-forest:
  ignores: *neural
  default: &isolation
    depth: [3, 1, 5, 0]
    normalize: [false, true]
  paper: *isolation

mlp:
  default:
    num_layers: [1, 2, 3]
    readout: [sum, mean, max]
  paper:
    num_layers: 1
    readout: sum
  wide:
    num_layers: {low: 1, high: 4, first: 1}

trees:
  ignores: *neural
  default: &trees
    max_leaf_nodes: [32, 8, 64, 4]
    min_samples_leaf: [5, 20]
  paper: *trees
  wide:
    learning_rate: {low: 0.02, high: 0.3, log: true, first: 0.1}
    max_leaf_nodes: {low: 2, high: 128, log: true, first: 32}
    min_samples_leaf: {low: 1, high: 50, log: true, first: 5}
    max_features: {low: 0.05, high: 1.0, log: true, first: 0.3}
    l2_regularization: {low: 0.001, high: 30.0, log: true, first: 1.0}

fingerprints:
  ignores: *neural
  default: &fingerprints
    inputs: [all, morgan]
    min_samples_leaf: [2, 1]
    n_estimators: 500
  paper: *fingerprints
  wide:
    min_samples_leaf: {low: 1, high: 30, log: true, first: 2}

# The authors fix every setting.
ltp:
  ignores: *neural
  default: &ltp {n_estimators: 500}
  paper: *ltp
  wide:
    bins: [50, 30, 70, 100, 10]
    min_samples_leaf: {low: 1, high: 10, log: true, first: 1}
