# WODIS with its authors' settings, on any water data. Add --engine to end in a TensorRT engine.
task: water
views:
  sources: [water/train]
network: {name: wodis}
schedule:
  epochs: 100
  batch: 2
  optimiser: adam
  learning_rate: 1.0e-4
  encoder_rate_share: 1
  decay: halved
  weight_decay: 0
calibration: {measure: specificity, at_least: 0.995}
