# The first stage of spill.yaml.
task: spill
views:
  count: 8000
  sources:
    - path: oil/train/nafta
      weight: 36
      credit: NAFTA, Ghorbani and Behzadan, Environ. Pollut. 289:117884; citation asked
    - path: oil-appearance/train
      use: oil_only
      weight: 8
      credit: Roboflow Universe "oil-spill-segmentation" v3; CC BY 4.0
    - path: water/train
      use: river
      weight: 36
      credit: The water model's five training sets, clean and with slicks and controls laid on them
    - path: oil/train/nafta
      use: pasted
      weight: 10
      credit: NAFTA's clean photos, with slicks and controls laid on them
    - path: litter/train
      use: clean
      weight: 2.5
      credit: Floating Marine Litter, doi 10.17882/106148; CC BY 4.0
    - path: flood/train
      use: clean
      weight: 3
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
    - use: simulated
      weight: 4.5
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [336, 252]
  taps: [3, 7, 10, 12]
  width: 128
  detail: false
  relative: true
  snap: true
  dropout: 0.3
schedule:
  steps: 1500
  background_weight: 0.85
  empty_frame_weight: 2
  weight_decay: 0.2
  kind_weight: 0.2
calibration:
  measure: clean_unflagged
  at_least: 0.95
