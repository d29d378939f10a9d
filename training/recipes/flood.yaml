# The water model, taught to look down. It keeps that model's backbone, so the two can share it.
task: flood
start_from: water
views:
  count: 3600
  augmentation: [aerial, tarmac, light]
  sources:
    - path: flood/train
      weight: 95
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
    - path: water/train
      weight: 5
      credit: The water model's five training sets
schedule: {steps: 1600, learning_rate: 0.001}
