"""Finds the labelled images under a folder, whatever their layout."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from thalweg.errors import ThalwegError
from thalweg.sources.images import SUFFIXES
from thalweg_training.data import mask_layouts, polygon_layouts
from thalweg_training.data.class_folders import class_folder
from thalweg_training.data.labels import WATER, Scheme
from thalweg_training.data.mosaic_layout import mosaic
from thalweg_training.data.sample import Sample

_LAYOUTS = (
    mask_layouts.rosebud,
    mask_layouts.lars,
    mask_layouts.plain,
    mask_layouts.mastr,
    mask_layouts.tampere,
    mask_layouts.floodnet,
    mask_layouts.roboflow_masks,
    polygon_layouts.coco,
    polygon_layouts.yolo,
    mosaic,
)
_HELD_OUT = {"val", "valid", "validation", "test", "unseen"}
_DEEPEST = 3
_MASK = re.compile(r"(mask|label).*[/\\]|_mask\.", re.IGNORECASE)


def find_samples(folder: Path, scheme: Scheme = WATER) -> list[Sample]:
    """Every labelled image in the folder, or in the sets under it."""
    if not folder.is_dir():
        raise ThalwegError(f"{folder}: no such folder")
    if not (samples := _search(folder.resolve(), scheme, _DEEPEST)):
        raise ThalwegError(f"{folder}: holds no data set in a layout that docs/data.md lists")
    return samples


def find_clean_samples(folder: Path) -> list[Sample]:
    """Every photo under the folder, labelled as background throughout."""
    paths = [
        path
        for path in folder.rglob("[!.]*")
        if path.suffix.lower() in SUFFIXES and not _MASK.search(str(path.relative_to(folder)))
    ]
    if not paths:
        raise ThalwegError(f"{folder}: holds no photos")
    blank = partial(np.zeros, dtype=np.uint8)
    return [Sample.of_file(path, folder.name, blank) for path in sorted(paths)]


def _search(folder: Path, scheme: Scheme, depth: int) -> list[Sample]:
    for layout in (class_folder,) if scheme.task == "waste" else _LAYOUTS:
        if samples := layout(folder, scheme):
            return samples
    inner = sorted(p for p in folder.iterdir() if p.is_dir() and p.name[0] != ".") if depth else []
    names = {path.name.lower() for path in inner}
    if "train" in names and names & _HELD_OUT:
        raise ThalwegError(f"{folder}: holds several splits; name one, such as {folder / 'train'}")
    return [sample for path in inner for sample in _search(path, scheme, depth - 1)]
