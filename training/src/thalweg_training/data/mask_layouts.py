"""The sets whose labels are mask files. Each function gives no samples for another layout."""

import csv
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from thalweg.errors import ThalwegError
from thalweg.sources.images import list_images
from thalweg_training.data.labels import IGNORED, MARKED, UNMARKED, Scheme
from thalweg_training.data.masks import colour, read_mask
from thalweg_training.data.sample import Sample

_BINARY = {0: UNMARKED, 1: MARKED, 255: MARKED}
_MARITIME = {0: "obstacle", 1: "water", 2: "sky"}
_FLUVIAL = {
    **{255: "water", 26: "bank", 51: "bridge", 76: "boat"},
    **{102: "flora", 128: "sky", 153: "debris"},
}
_OIL_SPILL_DRONE = {
    colour(255, 0, 124): MARKED,
    colour(51, 221, 255): "water",
    colour(255, 204, 51): "other",
}
# A flooded road lies under water; a flooded building stands out of it. A pool is not a flood.
_FLOODNET = dict.fromkeys(range(10), "other") | {3: "water", 5: "water", 8: IGNORED}


def plain(folder: Path, scheme: Scheme) -> list[Sample]:
    """images/ and masks/; also Oil Spill Drone, whose masks are in colour."""
    if not ((folder / "images").is_dir() and (folder / "masks").is_dir()):
        return []
    images, names = list_images(folder / "images"), _BINARY
    if (listing := folder / "classes.txt").is_file():
        lines = listing.read_text("utf-8-sig", "replace").strip().splitlines()
        names = dict(enumerate(lines)) | {255: IGNORED}
    elif all(path.name.startswith("Oil (") for path in images):
        names = _OIL_SPILL_DRONE
    return _paired(images, folder / "masks", names, scheme, folder.name)


def mastr(folder: Path, scheme: Scheme) -> list[Sample]:
    if not (images := folder / "MaSTr1325_images_512x384").is_dir():
        return []
    masks, names = folder / "MaSTr1325_masks_512x384", _MARITIME | {4: IGNORED}
    return _paired(list_images(images), masks, names, scheme, folder.name, _without("m"))


def lars(folder: Path, scheme: Scheme) -> list[Sample]:
    if not (masks := folder / "semantic_masks").is_dir():
        return []
    names = _MARITIME | {255: IGNORED}
    return _paired(list_images(folder / "images"), masks, names, scheme, folder.name)


def rosebud(folder: Path, scheme: Scheme) -> list[Sample]:
    # HD and SD hold the same frames.
    sizes = [folder / "SD", folder / "HD", folder]
    kinds = ["uint8_binary_water_masks", "intclass_binary_water_masks"]
    if is_fluvial := len(scheme.classes) > 2:
        kinds = ["uint8_fluvial_masks"]
    for masks in (size / kind for size in sizes for kind in kinds if (size / kind).is_dir()):
        images, names = list_images(masks.parent / "images"), _FLUVIAL if is_fluvial else _BINARY
        return _paired(images, masks, names, scheme, folder.name, _last_number, strays=is_fluvial)
    return []


def tampere(folder: Path, scheme: Scheme) -> list[Sample]:
    if not (masks := folder.with_name(f"{folder.name}_mask")).is_dir():
        return []
    return _paired(list_images(folder), masks, _BINARY, scheme, folder.name, _last_number)


def floodnet(folder: Path, scheme: Scheme) -> list[Sample]:
    for images in folder.glob("*-org-img"):
        masks = folder / images.name.replace("-org-", "-label-")
        return _paired(list_images(images), masks, _FLOODNET, scheme, folder.name, _without("_lab"))
    return []


def roboflow_masks(folder: Path, scheme: Scheme) -> list[Sample]:
    """As LADOS comes: <name>.jpg beside <name>_mask.png."""
    if not (listing := folder / "_classes.csv").is_file():
        return []
    rows = csv.reader(listing.read_text("utf-8-sig", "replace").splitlines())
    names = {int(row[0]): row[1].strip() for row in rows if row[1:] and row[0].strip().isdigit()}
    images = [path for path in list_images(folder) if not path.stem.endswith("_mask")]
    labels = scheme.labels(names, listing)
    masks = [path.with_name(f"{path.stem}_mask.png") for path in images]
    return [
        Sample.of_file(image, folder.name, partial(read_mask, mask, labels, False))
        for image, mask in zip(images, masks, strict=True)
    ]


def _without(suffix: str) -> Callable[[str], str]:
    return lambda stem: stem.removesuffix(suffix)


def _last_number(stem: str) -> str:
    return re.sub(r"^.*?0*(\d+)\D*$", r"\1", stem)


def _paired(
    images: list[Path],
    folder: Path,
    names: Mapping[int, str],
    scheme: Scheme,
    source: str,
    key: Callable[[str], str] = str,
    strays: bool = False,
) -> list[Sample]:
    masks: dict[str, Path] = {}
    for path in list_images(folder):
        if (twin := masks.setdefault(key(path.stem), path)) != path:
            raise ThalwegError(f"{path}: masks the same image as {twin.name}")
    if unmasked := [path for path in images if key(path.stem) not in masks]:
        raise ThalwegError(f"{unmasked[0]}: has no mask in {folder}")
    labels = scheme.labels(names, folder)
    return [
        Sample.of_file(path, source, partial(read_mask, masks[key(path.stem)], labels, strays))
        for path in images
    ]
