# The Port of Palma's classifier, then its experiments on class balance and on set size.
# DATA holds palma/{train,val}/{clean,spill,waste}. The counts are 80% of the paper's sets.
task: waste
classes: [clean, spill, waste]
views:
  sources: [palma/train]
validation: palma/val
network: {name: inception, size: [320, 320]}
schedule:
  epochs: 20
  batch: 8
  optimiser: adam
  learning_rate: 0.001
  encoder_rate_share: 0.01
  decay: head_first
  weight_decay: 0
variants:
  all: {}
  balance-1-to-1:
    views:
      sources: [{path: palma/train/clean, most: 264}, {path: palma/train/spill, most: 264}, {path: palma/train/waste, most: 264}]
  balance-1-to-2:
    views:
      sources: [{path: palma/train/clean, most: 528}, {path: palma/train/spill, most: 264}, {path: palma/train/waste, most: 264}]
  balance-2-to-5:
    views:
      sources: [{path: palma/train/clean, most: 528}, {path: palma/train/spill, most: 211}, {path: palma/train/waste, most: 211}]
  balance-3-to-10:
    views:
      sources: [{path: palma/train/clean, most: 528}, {path: palma/train/spill, most: 157}, {path: palma/train/waste, most: 157}]
  balance-1-to-4:
    views:
      sources: [{path: palma/train/clean, most: 528}, {path: palma/train/spill, most: 132}, {path: palma/train/waste, most: 132}]
  balance-1-to-8:
    views:
      sources: [{path: palma/train/clean, most: 525}, {path: palma/train/spill, most: 66}, {path: palma/train/waste, most: 66}]
  balance-1-to-16:
    views:
      sources: [{path: palma/train/clean, most: 525}, {path: palma/train/spill, most: 33}, {path: palma/train/waste, most: 33}]
  size-18:
    views:
      sources: [{path: palma/train/clean, most: 5}, {path: palma/train/spill, most: 5}, {path: palma/train/waste, most: 5}]
  size-45:
    views:
      sources: [{path: palma/train/clean, most: 12}, {path: palma/train/spill, most: 12}, {path: palma/train/waste, most: 12}]
  size-99:
    views:
      sources: [{path: palma/train/clean, most: 26}, {path: palma/train/spill, most: 26}, {path: palma/train/waste, most: 26}]
  size-198:
    views:
      sources: [{path: palma/train/clean, most: 53}, {path: palma/train/spill, most: 53}, {path: palma/train/waste, most: 53}]
  size-297:
    views:
      sources: [{path: palma/train/clean, most: 79}, {path: palma/train/spill, most: 79}, {path: palma/train/waste, most: 79}]
  size-495:
    views:
      sources: [{path: palma/train/clean, most: 132}, {path: palma/train/spill, most: 132}, {path: palma/train/waste, most: 132}]
