# A published network on the water model's data and first-stage views, for comparison.
task: water
views:
  crop: [256, 192]
  sources:
    - {path: water/train/usvinland, weight: 29}
    - {path: water/train/mastr1325, weight: 24}
    - {path: water/train/riverbank, weight: 19}
    - {path: water/train/intcatch, weight: 10}
    - {path: water/train/tampere, weight: 7}
    - {use: simulated, weight: 11}
network: {name: ewasr}
schedule:
  steps: 4500
  batch: 8
  learning_rate: 0.001
  background_weight: 2.5
