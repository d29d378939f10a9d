"""An orthomosaic beside its mask, as BlessemFlood21 comes, cut into tiles."""

from functools import partial
from pathlib import Path

import numpy as np

from thalweg.errors import ThalwegError
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.rasters import open_raster, read_water, tiles
from thalweg_training.datasets.sample import Sample
from thalweg_training.labels import FRAME_SIZE, IGNORE, Labelled, Scheme


def mosaic(folder: Path, _: Scheme) -> list[Sample]:
    paths = [path for path in folder.iterdir() if path.suffix.lower() in (".tif", ".tiff")]
    if len(paths) != 2:
        return []
    shapes = {}
    for path in paths:
        with open_raster(path) as raster:
            shapes[path] = (raster.count, raster.shape)
    mask, picture = sorted(paths, key=shapes.__getitem__)
    if shapes[mask] != (1, shapes[picture][1]):
        raise ThalwegError(f"{mask}: should be one band of the same size as {picture.name}")
    colours = Mosaic(picture)

    def load(window: tuple[slice, slice]) -> Labelled:
        image, seen = colours.read(window)
        water, labelled = read_water(mask, window)
        return Labelled(image, np.where(seen & labelled, water, IGNORE).astype(np.uint8))

    return [
        Sample(
            picture / f"{rows.start}-{columns.start}", folder.name, partial(load, (rows, columns))
        )
        for rows, columns in tiles(colours.shape, FRAME_SIZE[::-1])
        if colours.shows_anything((rows, columns))
    ]
