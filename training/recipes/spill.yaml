task: spill
views:
  count: 6000
  sources:
    - path: oil/train/nafta
      weight: 50
      credit: NAFTA, Ghorbani and Behzadan, Environ. Pollut. 289:117884; citation asked
    - path: oil-appearance/train
      use: oil_only
      weight: 9
      credit: Roboflow Universe "oil-spill-segmentation" v3; CC BY 4.0
    - path: water/train
      use: river
      weight: 24
      credit: The water model's five training sets, clean and with NAFTA's slicks projected onto them
    - path: litter/train
      use: clean
      weight: 4
      credit: Floating Marine Litter, doi 10.17882/106148; CC BY 4.0
    - path: flood/train
      use: clean
      weight: 4
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
    - use: simulated
      weight: 9
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [336, 252]
  width: 96
  dropout: 0.25
schedule:
  steps: 1000
  empty_frame_weight: 2
calibration:
  measure: clean_unflagged
  at_least: 0.94
