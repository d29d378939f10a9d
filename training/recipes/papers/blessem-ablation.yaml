# BlessemFlood21 (Polushko et al.): what each group of augmentations is worth, on a fixed budget.
# DATA/BlessemFlood21 holds the mosaic and its mask.
task: flood
views:
  sources: [{path: BlessemFlood21, part: [0, 0.8]}]
validation: {path: BlessemFlood21, part: [0.8, 0.9]}
test: [{path: BlessemFlood21, part: [0.9, 1]}]
network: {name: unet++}
schedule: {epochs: 30, patience: 30, batch: 8, optimiser: adam, learning_rate: 3.0e-4, weight_decay: 0}
variants:
  none: {views: {augmentation: []}}
  geometric: {views: {augmentation: [geometric]}}
  photometric: {views: {augmentation: [photometric]}}
  blur: {views: {augmentation: [blur]}}
  distortion: {views: {augmentation: [distortion]}}
  weather: {views: {augmentation: [weather]}}
  all: {views: &all {augmentation: [geometric, distortion, photometric, weather, blur]}}
  all-deeplab: {views: *all, network: {name: deeplabv3+}}
  all-segformer: {views: *all, network: {name: segformer, encoder: mit_b5}}
