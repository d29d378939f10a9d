# LADOS (2025): five networks on six classes, each with and without class weights.
# DATA holds LADOS/{train,valid,test}, as masks, COCO or YOLO polygons.
task: spill
classes: [background, emulsion, oil, oil-platform, sheen, ship]
views:
  augmentation: [lados]
  sources: [LADOS/train]
validation: LADOS/valid
test: [LADOS/test]
schedule: {epochs: 100, patience: 10, batch: 16, learning_rate: 1.0e-4, decay: polynomial}
variants:
  deeplab: {network: {name: deeplabv3+}}
  deeplab-weighted: {network: {name: deeplabv3+}, schedule: {class_weights: true}}
  segformer: {network: {name: segformer}}
  segformer-weighted: {network: {name: segformer}, schedule: {class_weights: true}}
  setr: {network: {name: setr}, schedule: {batch: 4}}
  setr-weighted: {network: {name: setr}, schedule: {batch: 4, class_weights: true}}
  mask2former: {network: {name: mask2former}}
  mask2former-weighted: {network: {name: mask2former}, schedule: {class_weights: true}}
  yolo: {network: {name: yolo11}, schedule: {batch: 32, learning_rate: 0.001}}
  yolo-weighted:
    network: {name: yolo11}
    schedule: {batch: 32, learning_rate: 0.001, class_weights: true}
