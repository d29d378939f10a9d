# The water model, taught to tell litter. It keeps that model's backbone, so the two can share it.
task: waste
start_from: water
views:
  count: 2400
  sources:
    - path: litter/train
      weight: 68
      credit: Floating Marine Litter, doi 10.17882/106148; CC BY 4.0
    - path: water/train
      use: river
      weight: 20
      credit: The water model's five training sets, clean and with bottles drawn on them
    - path: oil/train/nafta
      use: clean
      weight: 9
      credit: NAFTA, Ghorbani and Behzadan, Environ. Pollut. 289:117884; citation asked
    - path: flood/train
      use: clean
      weight: 3
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
network: {name: spotter}
schedule: {steps: 700, batch: 10, learning_rate: 0.0007}
