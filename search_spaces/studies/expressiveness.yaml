description: How many pairs of hard graphs each untrained network tells apart, beside 1-WL
measure: expressiveness
methods: [gcn, sage, gat, gin, gsn-v, nested-gin, cos-gcn, cos-gin]
datasets: [graph8c, sr251256, CSL, EXP, CEXP, brec]
per_dataset:
  CSL: {pairs: classes}
  EXP: {pairs: consecutive}
  CEXP: {pairs: consecutive}
  brec: {pairs: consecutive}
repeats: 3
# Sums keep the counts that means and maxima lose.
space:
  hidden_channels: 64
  num_layers: 5
  readout: sum
small:
  methods: [gin, cos-gin]
  datasets: [graph8c, sr251256, brec]
