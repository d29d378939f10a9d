"""The sets whose labels are outlines: COCO and YOLO."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as run_lengths
from pydantic import BaseModel, ValidationError

from thalweg.arrays import Floats, Mask
from thalweg.errors import ThalwegError
from thalweg.settings_file import read_yaml
from thalweg.sources.images import list_images
from thalweg_training.data.labels import Scheme
from thalweg_training.data.sample import Sample, Shape


class _Category(BaseModel):
    id: int
    name: str


class _Picture(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    area: float = 0
    segmentation: list[list[float]] | dict[str, Any] = []


class _Coco(BaseModel):
    categories: list[_Category]
    images: list[_Picture]
    annotations: list[_Annotation]


def coco(folder: Path, scheme: Scheme) -> list[Sample]:
    listings = [*folder.glob("*annotations*.json"), *folder.glob("annotations/*.json")]
    if not listings:
        return []
    path = listings[0]
    if listings[1:]:
        raise ThalwegError(f"{folder}: holds {path.name} and {listings[1].name}; keep one")
    try:
        listed = _Coco.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        raise ThalwegError(f"{path}: not COCO: {first['msg']} {first['loc'] or ''}") from None
    outlines = defaultdict(list)
    for annotation in sorted(listed.annotations, key=lambda each: -each.area):
        if not annotation.segmentation:
            raise ThalwegError(f"{path}: image {annotation.image_id} has a box but no outline")
        outlines[annotation.image_id].append(annotation)
    # Roboflow adds an empty parent category, so only those in use count.
    used = {annotation.category_id for annotation in listed.annotations}
    names = {c.id: c.name for c in listed.categories if c.id in used or not used}
    if unlisted := used - set(names):
        raise ThalwegError(f"{path}: uses category {min(unlisted)}, which it does not list")
    labels = scheme.labels(names, path)
    images = folder / "images" if (folder / "images").is_dir() else folder
    return [
        Sample.of_file(
            images / picture.file_name,
            folder.name,
            partial(_draw_coco, path, picture, outlines[picture.id], labels),
        )
        for picture in listed.images
    ]


def _draw_coco(
    path: Path, picture: _Picture, outlines: list[_Annotation], labels: dict[int, int], shape: Shape
) -> Mask:
    if (stated := (picture.width or shape[1], picture.height or shape[0])) != shape[::-1]:
        raise ThalwegError(f"{path}: has {picture.file_name} as {stated}, but it is {shape[::-1]}")
    drawn = np.zeros(shape, np.uint8)
    for outline in outlines:
        label, encoded = labels[outline.category_id], outline.segmentation
        if isinstance(encoded, list):
            for polygon in encoded:
                _fill(drawn, np.array(polygon), label, path)
            continue
        if tuple(encoded.get("size", ())) != shape:
            raise ThalwegError(f"{path}: a mask of {picture.file_name} is not its image's size")
        if isinstance(encoded["counts"], list):
            encoded = run_lengths.frPyObjects(encoded, *shape)
        drawn[run_lengths.decode(encoded) > 0] = label
    return drawn


def yolo(folder: Path, scheme: Scheme) -> list[Sample]:
    """<split>/images with <split>/labels, or images/<split> with labels/<split>."""
    images, texts = folder / "images", folder / "labels"
    if folder.parent.name == "images":
        images, texts = folder, folder.parent.parent / "labels" / folder.name
    if not (images.is_dir() and any(texts.glob("*.txt"))):
        return []
    listing = next(
        (p / "data.yaml" for p in texts.parents[:2] if (p / "data.yaml").is_file()), None
    )
    settings = read_yaml(listing) if listing else None
    if not listing or not isinstance(settings, dict) or "names" not in settings:
        raise ThalwegError(f"{folder}: no data.yaml here or above gives its classes' names")
    names = settings["names"]
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    labels = scheme.labels({number: str(name) for number, name in numbered}, listing)
    return [
        Sample.of_file(path, folder.name, partial(_draw_yolo, texts / f"{path.stem}.txt", labels))
        for path in list_images(images)
    ]


def _draw_yolo(path: Path, labels: dict[int, int], shape: Shape) -> Mask:
    # By YOLO's convention, an image with nothing in it needs no file.
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    outlines = []
    for number, *shares in filter(None, map(str.split, lines)):
        try:
            outlines.append((labels[int(number)], np.array(shares, float)))
        except (KeyError, ValueError):
            raise ThalwegError(f"{path}: {number} ... is not a listed class and numbers") from None
    layers = []
    for label, outline in outlines:
        layer = np.zeros(shape, np.uint8)
        _fill(layer, outline * np.resize(shape[::-1], len(outline)), 1, path)
        layers.append((label, layer.view(bool)))
    drawn = np.zeros(shape, np.uint8)
    for label, inside in sorted(layers, key=lambda layer: -layer[1].sum()):
        drawn[inside] = label
    return drawn


def _fill(drawn: Mask, outline: Floats, label: int, path: Path) -> None:
    if len(outline) < 6 or len(outline) % 2:
        raise ThalwegError(f"{path}: has an outline of {len(outline)} numbers; boxes will not do")
    cv2.fillPoly(drawn, [outline.reshape(-1, 2).round().astype(np.int32)], (label,))
