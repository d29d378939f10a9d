"""Each layout, as its authors describe it, holding one 2x4 picture or little more."""

import json
import logging

import numpy as np
import pytest
import rasterio
from PIL import Image

from thalweg.errors import ThalwegError
from thalweg_training.data.finding import find_samples
from thalweg_training.data.labels import IGNORE, OIL, SHEEN, THICK, WATER, Scheme
from thalweg_training.engine.validation import class_weights, warn_of_duplicates
from training_samples import save

LADOS = Scheme("spill", ("background", "emulsion", "oil", "oil-platform", "sheen", "ship"))
FLUVIAL = Scheme("water", ("bank", "water", "bridge", "boat", "flora", "debris", "sky"))
PINK, BLUE, YELLOW = (255, 0, 124), (51, 221, 255), (255, 204, 51)
LAYOUTS = {
    "plain": ("images/a.JPG", "masks/a.png", [0, 1, 1, 0], WATER, [0, 1, 1, 0]),
    "plain 255": ("images/a.jpg", "masks/a.png", [0, 255, 0, 0], WATER, [0, 1, 0, 0]),
    "MaSTr1325": (
        *("MaSTr1325_images_512x384/0001.jpg", "MaSTr1325_masks_512x384/0001m.png"),
        *([0, 1, 2, 4], WATER, [0, 1, 0, IGNORE]),
    ),
    "LaRS": ("images/a.jpg", "semantic_masks/a.png", [0, 1, 2, 255], WATER, [0, 1, 0, IGNORE]),
    "ROSEBUD": (
        *("Wabash/SD/images/006.png", "Wabash/SD/uint8_binary_water_masks/binary_water_mask_6.png"),
        *([0, 255, 0, 0], WATER, [0, 1, 0, 0]),
    ),
    "ROSEBUD fluvial": (
        *("HD/images/image_001.png", "HD/uint8_fluvial_masks/fluvial_mask_001.png"),
        *([26, 255, 153, 77], FLUVIAL, [0, 2, 6, IGNORE]),
    ),
    "Tampere": ("dock/dock_007.png", "dock_mask/dock_mask_007.png", [255] * 4, WATER, [1] * 4),
    "Oil Spill Drone": (
        *("images/Oil (3).jpg", "masks/Oil (3).png"),
        *([PINK, BLUE, YELLOW, PINK], OIL, [1, 0, 0, 1]),
    ),
    "FloodNet": (
        *("val-org-img/7.jpg", "val-label-img/7_lab.png"),
        *([5, 3, 1, 8], Scheme.plain("flood"), [1, 1, 0, IGNORE]),
    ),
}


def pair(folder, image, mask, row):
    save(folder / image, np.zeros((2, 4, 3)))
    save(folder / mask, [row, row])


def only_labels(folder, scheme=WATER):
    (sample,) = find_samples(folder, scheme)
    return sample.load().labels


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_of_masks(tmp_path, name):
    image, mask, stored, scheme, labels = LAYOUTS[name]
    pair(tmp_path, image, mask, stored)
    assert only_labels(tmp_path, scheme)[0].tolist() == labels


def test_lados_masks_in_its_own_classes_and_in_thalwegs(tmp_path):
    pair(tmp_path, "a.jpg", "a_mask.png", [0, 1, 4, 5])
    rows = "".join(f"{number}, {name}\r\n" for number, name in enumerate(LADOS.classes))
    (tmp_path / "_classes.csv").write_text(f"Pixel Value, Class\r\n{rows}", "utf-8-sig")
    assert only_labels(tmp_path, LADOS)[0].tolist() == [0, 2, 5, 6]
    assert only_labels(tmp_path, OIL)[0].tolist() == [0, THICK, SHEEN, 0]


def test_a_palette_mask_is_read_by_index_under_the_names_in_classes_txt(tmp_path):
    pair(tmp_path, "images/a.jpg", "masks/a.png", [0, 1, 2, 255])
    mask = Image.open(tmp_path / "masks/a.png")
    mask.putpalette([200, 9, 9, 9, 200, 9, 9, 9, 200] * 85 + [0, 0, 0])
    mask.save(tmp_path / "masks/a.png")
    (tmp_path / "classes.txt").write_text("Land\r\nSky\r\nRiver\r\n")
    with pytest.raises(ThalwegError, match="is named water"):
        find_samples(tmp_path)
    renamed = Scheme("water", WATER.classes, {"River": "water"})
    assert only_labels(tmp_path, renamed)[0].tolist() == [0, 0, 1, IGNORE]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([0, 7, 1, 1], r"holds \[7\]"),
        ([1, 1], r"is \(2, 2\)"),
        ([0, 1, 255, 0], "holds both 1 and 255"),
        ([PINK] * 4, "is in colour"),
    ],
)
def test_a_wrong_mask_is_named(tmp_path, row, cause):
    pair(tmp_path, "images/a.jpg", "masks/a.png", row)
    with pytest.raises(ThalwegError, match=f"a.png: {cause}"):
        only_labels(tmp_path)


def test_a_missing_mask_and_mixed_splits_are_named(tmp_path):
    for split in ("train", "val"):
        pair(tmp_path / split, "images/a.jpg", "masks/b.png", [0] * 4)
    with pytest.raises(ThalwegError, match="several splits"):
        find_samples(tmp_path)
    with pytest.raises(ThalwegError, match=r"a\.jpg: has no mask"):
        find_samples(tmp_path / "val")


@pytest.mark.parametrize(
    "segmentation", [[[0, 0, 3, 0, 3, 3, 0, 3]], {"size": [10, 10], "counts": [0, 16, 84]}]
)
def test_coco_outlines_become_labels(tmp_path, segmentation):
    save(tmp_path / "a.jpg", np.zeros((10, 10, 3)))
    coco = {
        "categories": [{"id": 0, "name": "an-empty-parent"}, {"id": 1, "name": "rainbow"}],
        "images": [{"id": 0, "file_name": "a.jpg"}],
        "annotations": [{"image_id": 0, "category_id": 1, "segmentation": segmentation}],
    }
    (tmp_path / "_annotations.coco.json").write_text(json.dumps(coco))
    assert (only_labels(tmp_path, OIL) == SHEEN).sum() == 16


@pytest.mark.parametrize("order", ["train/{}", "{}/train"])
def test_yolo_outlines_become_labels_and_boxes_are_refused(tmp_path, order):
    images, texts = (tmp_path / order.format(part) for part in ("images", "labels"))
    save(images / "a.jpg", np.zeros((10, 20, 3)))
    texts.mkdir(parents=True)
    (tmp_path / "data.yaml").write_text("names: [ship, oil]")
    (texts / "a.txt").write_text("1 0 0 0.15 0 0.15 0.3 0 0.3\n")
    folder = images if images.name == "train" else images.parent
    assert (only_labels(folder, OIL) == THICK).sum() == 16
    (texts / "a.txt").write_text("1 0.5 0.5 0.2 0.2\n")
    with pytest.raises(ThalwegError, match="boxes will not do"):
        only_labels(folder, OIL)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_sixteen_bit_mosaic_becomes_tiles(tmp_path):
    water = np.indices((400, 600))[1] >= 512
    for name, bands in (("rgb", np.stack([1000 + 3000 * water] * 3)), ("truth", water[None])):
        with rasterio.open(
            tmp_path / f"{name}.tif", "w", "GTiff", 600, 400, len(bands), dtype="uint16"
        ) as file:
            file.write(bands.astype(np.uint16))
    tiles = [sample.load() for sample in find_samples(tmp_path)]
    assert [(tile.labels.mean(), tile.image.max()) for tile in tiles] == [(0, 63), (1, 255)] * 2


def test_a_mirrored_and_darkened_copy_across_splits_is_warned_of(data, tmp_path, caplog):
    training, held_out = (find_samples(data / "water" / split) for split in ("train", "val"))
    frame = training[2].load()
    save(tmp_path / "images/copy.jpg", frame.image[:, ::-1] * 0.8)
    save(tmp_path / "masks/copy.png", frame.labels[:, ::-1])
    with caplog.at_level(logging.WARNING):
        warn_of_duplicates(training, held_out + find_samples(tmp_path))
    assert "1 of 5" in caplog.text and training[2].path.name in caplog.text


def test_class_weights_follow_the_number_of_instances(tmp_path):
    pair(tmp_path, "images/a.jpg", "masks/a.png", [1, 0, 1, 2])
    (tmp_path / "classes.txt").write_text("background\noil\nsheen")
    weights = class_weights(find_samples(tmp_path, OIL), OIL)
    assert weights.tolist() == pytest.approx([4 / 3, 4 / 6, 4 / 3])
