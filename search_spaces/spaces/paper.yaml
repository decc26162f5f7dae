# The CoS-GNN paper, section 5.3: a grid of 128 for the two GINs, one fixed setting for the rest.
# The paper trains for 1,000 epochs, so pass --epochs 1000.
lr: 0.001
batch_size: 512
hidden_channels: 256
num_layers: 3
readout: max

# The text is silent on these; they follow the authors' released code.
dropout: 0.5
weight_decay: 1e-4
lr_step: 200
lr_decay: 0.1
patience: 100

methods:
  gin: &grid
    lr: [0.001, 0.01, 0.0005, 0.0001]
    batch_size: [32, 64, 128, 256]
    hidden_channels: [64, 16, 128, 256]
    readout: [mean, max]
  cos-gin: *grid
