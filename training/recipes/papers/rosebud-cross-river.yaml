# ROSEBUD (Lambert et al., 2022): train at sea, then on one river, and test on the other.
# DATA holds MaSTr1325/, Tampere-WaterSeg/ and ROSEBUD/, as downloaded.
task: water
views:
  augmentation: [rosebud]
  # donors: donors  # a folder of your own six; without it, six training images serve
  sources:
    - {path: MaSTr1325, part: [0, 0.8]}
    - {path: Tampere-WaterSeg}
validation: {path: MaSTr1325, part: [0.8, 1]}
test: [ROSEBUD/Wabash_Images, ROSEBUD/Sugar_Creek_Images]
variants:
  wasr: &wasr
    network: {name: wasr}
    schedule: &wasr-schedule
      epochs: 20
      batch: 10
      optimiser: rmsprop
      learning_rate: 1.0e-5
      encoder_rate_share: 0.1
      bias_rate_share: 2
      decay: polynomial
      weight_decay: 1.0e-6
      focus: 2
      separation: 0.01
  wodis: &wodis
    network: {name: wodis}
    schedule: &wodis-schedule
      epochs: 100
      batch: 6
      optimiser: adam
      learning_rate: 1.0e-4
      encoder_rate_share: 1
      decay: halved
      weight_decay: 0
  wodis-from-scratch:
    <<: *wodis
    network: {name: wodis, pretrained: false}
  wasr-wabash: &wasr-further
    <<: *wasr
    start_from: wasr
    schedule: {<<: *wasr-schedule, epochs: 4}
    views: &wabash {sources: [ROSEBUD/Wabash_Images]}
    test: [ROSEBUD/Sugar_Creek_Images]
  wasr-sugar-creek:
    <<: *wasr-further
    views: &sugar-creek {sources: [ROSEBUD/Sugar_Creek_Images]}
    test: [ROSEBUD/Wabash_Images]
  wodis-wabash: &wodis-further
    <<: *wodis
    start_from: wodis
    schedule: {<<: *wodis-schedule, epochs: 20}
    views: *wabash
    test: [ROSEBUD/Sugar_Creek_Images]
  wodis-sugar-creek:
    <<: *wodis-further
    views: *sugar-creek
    test: [ROSEBUD/Wabash_Images]
