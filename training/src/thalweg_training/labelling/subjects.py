"""The pictures to label: photos, frames of a video, or tiles of a mosaic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from thalweg.arrays import Image, Mask
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.rasters import Tile
from thalweg.inference.mask_files import open_pictures, require_own_names
from thalweg.scaling import fit_within, scale_image
from thalweg.sources.images import read_image
from thalweg_training.data.labels import FRAME_SIZE
from thalweg_training.data.sample import LONG_SIDE_PX

_VIDEO_FRAMES = 40

Pictures = tuple[list[Image], Mask]  # true colour and any false colour; where there is a picture


@dataclass(frozen=True)
class Subject:
    name: str
    load: Callable[[], Pictures]


def subjects_in(source: Path, out: Path) -> list[Subject]:
    if source.suffix.lower() in (".tif", ".tiff"):
        mosaic = Mosaic(source)
        return [
            Subject(
                f"{source.stem}_{tile[0].start}_{tile[1].start}",
                partial(_tile, mosaic, tile, shape),
            )
            for tile, shape in mosaic.model_tiles(FRAME_SIZE)
        ]
    recording, photos = open_pictures(source)
    require_own_names(photos, out / "images")
    if photos:
        return [Subject(path.stem, partial(_photo, path)) for path in photos]
    subjects: list[Subject] = []
    for index, (frame, share) in enumerate(recording.frames()):
        if share * _VIDEO_FRAMES >= len(subjects):
            image = frame.picture(fit_within(frame.size, LONG_SIDE_PX))
            subjects.append(Subject(f"{source.stem}_{index:06}", partial(_whole, image)))
    return subjects


def _tile(mosaic: Mosaic, tile: Tile, shape: tuple[int, ...]) -> Pictures:
    image, seen = mosaic.read(tile, shape)
    return [image, *mosaic.read(tile, shape, false_colour=True)[: bool(mosaic.infrared_band)]], seen


def _photo(path: Path) -> Pictures:
    image = read_image(path, LONG_SIDE_PX)
    return _whole(scale_image(image, fit_within(image.shape[1::-1], LONG_SIDE_PX)))


def _whole(image: Image) -> Pictures:
    return [image], np.ones(image.shape[:2], bool)
