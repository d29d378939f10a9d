task: spill
views:
  count: 6000
  sources:
    - path: oil/train/nafta
      weight: 54
      credit: NAFTA, Ghorbani and Behzadan, Environ. Pollut. 289:117884; citation asked
    - path: oil-appearance/train
      use: oil_only
      weight: 7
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
      weight: 7
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [336, 252]
  taps: [3, 7, 10, 12]
  width: 128
  detail: false
  relative: true
  dropout: 0.2
schedule:
  steps: 1500
  background_weight: 0.85
  empty_frame_weight: 2
calibration:
  measure: clean_unflagged
  at_least: 0.95
