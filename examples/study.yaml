# Every key is optional but methods and datasets, and a flag of the same name overrides it.
methods: [cos-gin, cos-gcn, gin, gcn]
datasets: [MUTAG, BZR, COX2, PTC_MR, PROTEINS, IMDB-BINARY]
folds: 10
trials: 16
epochs: 100
repeats: 3

space:
  base: default # Leave it out to search only the axes below.
  lr: {low: 3e-4, high: 1e-2, log: true, first: 3e-3}
  methods:
    cos-gin: {scaling: [log, raw]}
    cos-gcn: {scaling: [log, raw]}
