# BlessemFlood21 (Polushko et al.): fine-tuning on one flood after the other, in both orders.
# DATA holds BlessemFlood21/ and FloodNet/{train,val,test}.
task: flood
views:
  augmentation: [geometric, distortion, photometric, weather, blur]
test: [{path: BlessemFlood21, part: [0.9, 1]}, FloodNet/test]
network: {name: deeplabv3+}
schedule: {epochs: 30, patience: 30, batch: 8, optimiser: adam, learning_rate: 3.0e-4, weight_decay: 0}
variants:
  blessem: &blessem
    views: {sources: [{path: BlessemFlood21, part: [0, 0.8]}]}
    validation: {path: BlessemFlood21, part: [0.8, 0.9]}
  floodnet: &floodnet
    views: {sources: [FloodNet/train]}
    validation: FloodNet/val
  blessem-then-floodnet: {<<: *floodnet, start_from: blessem}
  floodnet-then-blessem: {<<: *blessem, start_from: floodnet}
