# The first stage of water.yaml.
task: water
views:
  count: 16000
  sources:
    - path: water/train/usvinland
      weight: 29
      credit: USVInland, ORCA-tech (arXiv 2103.05383); no licence found
    - path: water/train/mastr1325
      weight: 24
      credit: MaSTr1325, Bovcon et al., IROS 2019; citation asked
    - path: water/train/riverbank
      weight: 19
      credit: River photos from banks and webcams; authors unconfirmed, no licence found
    - path: water/train/intcatch
      weight: 10
      credit: IntCatch, Steccanella et al., doi 10.1016/j.robot.2019.103346; from an AGPL-3.0 repository
    - path: water/train/tampere
      weight: 7
      credit: Tampere-WaterSeg, Tampere University; no licence found
    - use: simulated
      weight: 11
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [224, 168]
schedule:
  steps: 9000
  background_weight: 2.5
calibration:
  measure: specificity
  at_least: 0.9976
