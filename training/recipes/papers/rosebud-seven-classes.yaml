# ROSEBUD's fluvial classes, which the paper publishes but does not train on.
task: water
classes: [bank, water, bridge, boat, flora, debris, sky]
views:
  augmentation: [rosebud]
  sources:
    - {path: ROSEBUD/Wabash_Images, part: [0, 0.8]}
    - {path: ROSEBUD/Sugar_Creek_Images, part: [0, 0.8]}
validation: {path: ROSEBUD/Sugar_Creek_Images, part: [0.8, 1]}
test: [{path: ROSEBUD/Wabash_Images, part: [0.8, 1]}]
network: {name: deeplabv3+}
schedule: {epochs: 20, batch: 8, learning_rate: 0.0005}
