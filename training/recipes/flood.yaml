task: flood
views:
  crop: [256, 256]
  sources:
    - path: flood/train
      weight: 88
      credit: Kaggle "Flood Area Segmentation", Faizal Karim; terms unverified
    - path: water/train/riverbank
      weight: 6
      credit: River photos from banks and webcams; authors unconfirmed, no licence found
    - path: water/train/mastr1325
      weight: 3
      credit: MaSTr1325, Bovcon et al., IROS 2019; citation asked
    - path: water/train/usvinland
      weight: 3
      credit: USVInland, ORCA-tech (arXiv 2103.05383); no licence found
network: {name: pyramid}
schedule: {steps: 2000, batch: 12, learning_rate: 0.004, encoder_rate_share: 0.25}
