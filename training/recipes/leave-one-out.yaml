# A short run of the water network without one source, scored on every frame of that source.
task: water
views:
  count: 3000
  augmentation: [shores, boat, obstacles, glitter, light]
schedule: {steps: 1000, background_weight: 2.5}
variants:
  usvinland:
    views:
      sources:
        - {path: water/train/mastr1325, weight: 32}
        - {path: water/train/riverbank, weight: 32}
        - {path: water/train/intcatch, weight: 16}
        - {path: water/train/tampere, weight: 8}
        - {use: simulated, weight: 12}
    validation: water/val/mastr1325
    test: [water/train/usvinland, water/val/usvinland]
  intcatch:
    views:
      sources:
        - {path: water/train/usvinland, weight: 35}
        - {path: water/train/mastr1325, weight: 25}
        - {path: water/train/riverbank, weight: 22}
        - {path: water/train/tampere, weight: 6}
        - {use: simulated, weight: 12}
    validation: water/val/mastr1325
    test: [water/train/intcatch, water/val/intcatch]
