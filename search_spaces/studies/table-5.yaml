description: Training and inference time of the augmentation methods on one GIN
measure: timing
methods: [g-mixup-gin, dummy-gin, dropgnn, rgin, nested-gin, gsn-v, lagin, cos-gin]
datasets: [
  BZR, COX2, DD, IMDB-BINARY, IMDB-MULTI, MUTAG, NCI1, NCI109,
  PROTEINS_full, REDDIT-BINARY, REDDIT-MULTI-5K, ENZYMES,
]
repeats: 5
# The paper says only that all methods share one GIN. Each is timed at its first configuration:
# 3 layers of 64 and batches of 32.
space: default
small:
  methods: [rgin, cos-gin]
  datasets: [MUTAG]
