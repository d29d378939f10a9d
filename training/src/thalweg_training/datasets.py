"""Labelled image sets, recognised by their layout."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError
from thalweg.sources.images import list_images, read_image

# A label is 0 for the background, 1 for water or for oil of any kind, or one of these.
THICK = 2
SHEEN = 3
IGNORE = 255

_BINARY = {0: 0, 1: 1}
_MASTR = {0: 0, 1: 1, 2: 0, 4: IGNORE}
_OIL_APPEARANCE = {"rainbow": SHEEN, "sheen": SHEEN, "truecolor": THICK}


@dataclass(frozen=True, eq=False)
class Labelled:
    image: Image
    labels: Mask

    @property
    def positive(self) -> Mask:
        return (self.labels > 0) & (self.labels != IGNORE)

    def resized(self, size: tuple[int, int]) -> "Labelled":
        return Labelled(
            cv2.resize(self.image, size, interpolation=cv2.INTER_AREA),
            cv2.resize(self.labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        )


@dataclass(frozen=True)
class Sample:
    path: Path
    read_labels: Callable[[tuple[int, int]], Mask]

    def load(self) -> Labelled:
        image = read_image(self.path)
        return Labelled(image, self.read_labels((image.shape[0], image.shape[1])))


def find_samples(folder: Path) -> list[Sample]:
    """Every labelled image in the folder, or in the sets directly inside it."""
    if not folder.is_dir():
        raise ThalwegError(f"{folder}: no such folder")
    sets = _one_set(folder) or [s for inner in sorted(folder.iterdir()) for s in _one_set(inner)]
    if not sets:
        raise ThalwegError(f"{folder}: holds no images/ and masks/, MaSTr1325 or COCO data set")
    return sets


def find_clean_samples(folder: Path) -> list[Sample]:
    """Every JPEG under the folder, labelled as background throughout."""
    paths = sorted(folder.rglob("*.jpg"))
    if not paths:
        raise ThalwegError(f"{folder}: holds no .jpg images")
    return [Sample(path, partial(np.zeros, dtype=np.uint8)) for path in paths]


def _one_set(folder: Path) -> list[Sample]:
    for images, masks, suffix, values in (
        ("images", "masks", ".png", _BINARY),
        ("MaSTr1325_images_512x384", "MaSTr1325_masks_512x384", "m.png", _MASTR),
    ):
        if (folder / images).is_dir():
            return [
                Sample(path, partial(_read_mask, folder / masks / (path.stem + suffix), values))
                for path in list_images(folder / images)
            ]
    annotations = folder / "_annotations.coco.json"
    return _coco(annotations) if annotations.is_file() else []


def _read_mask(path: Path, values: dict[int, int], shape: tuple[int, int]) -> Mask:
    mask = read_image(path)[..., 0]
    if mask.shape != shape:
        raise ThalwegError(f"{path}: is {mask.shape[::-1]}, but its image is {shape[::-1]}")
    found = np.flatnonzero(np.bincount(mask.ravel())).tolist()
    if unknown := sorted(set(found) - set(values)):
        raise ThalwegError(f"{path}: holds {unknown[:5]}; expected only {sorted(values)}")
    return cv2.LUT(mask, np.array([values.get(value, 0) for value in range(256)], np.uint8))


def _coco(path: Path) -> list[Sample]:
    coco = json.loads(path.read_bytes())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    outlines = defaultdict(list)
    for annotation in sorted(coco["annotations"], key=lambda a: -a["area"]):
        name = names[annotation["category_id"]]
        if name not in _OIL_APPEARANCE:
            raise ThalwegError(f"{path}: unknown category {name!r}")
        for outline in annotation["segmentation"]:
            outlines[annotation["image_id"]].append((_OIL_APPEARANCE[name], outline))
    return [
        Sample(path.parent / image["file_name"], partial(_draw, outlines[image["id"]]))
        for image in coco["images"]
    ]


def _draw(outlines: list[tuple[int, list[float]]], shape: tuple[int, int]) -> Mask:
    labels = np.zeros(shape, np.uint8)
    for label, outline in outlines:
        cv2.fillPoly(labels, [np.reshape(outline, (-1, 2)).round().astype(np.int32)], (label,))
    return labels
