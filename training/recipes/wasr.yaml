# WaSR with its authors' settings, on any water data. Add --engine to end in a TensorRT engine.
task: water
views:
  sources: [water/train]
network:
  name: wasr
  horizon: false  # true for the variant that takes the IMU's horizon
schedule:
  epochs: 50
  batch: 4
  optimiser: rmsprop
  learning_rate: 1.0e-5
  encoder_rate_share: 0.1
  bias_rate_share: 2
  decay: polynomial
  weight_decay: 1.0e-6
  focus: 2
  separation: 0.01
calibration: {measure: specificity, at_least: 0.995}
