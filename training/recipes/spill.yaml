# The shipped spill model: the first stage, shown many more slicks on rivers.
task: spill
seed: 1
start_from: spill-base.yaml
views:
  count: 12000
  sources:
    - path: oil/train/nafta
      weight: 22
      credit: NAFTA, Ghorbani and Behzadan, Environ. Pollut. 289:117884; citation asked
    - path: oil-appearance/train
      use: oil_only
      weight: 5
      credit: Roboflow Universe "oil-spill-segmentation" v3; CC BY 4.0
    - path: water/train
      use: river
      weight: 58
      credit: The water model's five training sets, clean and with slicks and controls laid on them
    - path: oil/train/nafta
      use: pasted
      weight: 8
      credit: NAFTA's clean photos, with slicks and controls laid on them
    - path: litter/train
      use: clean
      weight: 1.5
      credit: Floating Marine Litter, doi 10.17882/106148; CC BY 4.0
    - path: flood/train
      use: clean
      weight: 2
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
    - use: simulated
      weight: 3.5
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [336, 252]
  taps: [3, 7, 10, 12]
  width: 128
  detail: false
  relative: true
  snap: true
  dropout: 0.2
schedule:
  steps: 2000
  learning_rate: 0.0015
  background_weight: 0.85
  empty_frame_weight: 2
  weight_decay: 0.1
  kind_weight: 0.2
calibration:
  measure: clean_unflagged
  at_least: 0.95
