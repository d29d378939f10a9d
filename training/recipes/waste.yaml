task: waste
views:
  sources:
    - path: litter/train
      weight: 62
      credit: Floating Marine Litter, doi 10.17882/106148; CC BY 4.0
    - path: water/train
      use: river
      weight: 26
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
schedule: {steps: 800, batch: 12, learning_rate: 0.003, encoder_rate_share: 0.5}
