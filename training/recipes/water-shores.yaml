# The second stage of water.yaml: the first, averaged with itself trained further on new shores.
task: water
seed: 1
start_from: water-base.yaml
start_share: 0.5
views:
  count: 9000
  augmentation: [shores, boat, obstacles, glitter, light]
  sources:
    - path: water/train/usvinland
      weight: 35
      credit: USVInland, ORCA-tech (arXiv 2103.05383); no licence found
    - path: water/train/mastr1325
      weight: 22
      credit: MaSTr1325, Bovcon et al., IROS 2019; citation asked
    - path: water/train/riverbank
      weight: 21
      credit: River photos from banks and webcams; authors unconfirmed, no licence found
    - path: water/train/intcatch
      weight: 9
      credit: IntCatch, Steccanella et al., doi 10.1016/j.robot.2019.103346; from an AGPL-3.0 repository
    - path: water/train/tampere
      weight: 4
      credit: Tampere-WaterSeg, Tampere University; no licence found
    - use: simulated
      weight: 9
      credit: Frames rendered by thalweg.sim
network:
  backbone_size: [224, 168]
schedule:
  steps: 5000
  learning_rate: 0.0007
  background_weight: 2.5
calibration:
  measure: specificity
  at_least: 0.9976
