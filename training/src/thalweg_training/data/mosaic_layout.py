"""An orthomosaic beside its mask, as BlessemFlood21 comes, cut into tiles."""

from functools import partial
from pathlib import Path

import numpy as np

from thalweg.errors import ThalwegError
from thalweg.flood.mosaic import Mosaic
from thalweg.flood.rasters import UNSEEN, Tile, open_raster, water_codes, window_of
from thalweg_training.data.labels import FRAME_SIZE, IGNORE, Labelled, Scheme
from thalweg_training.data.sample import Sample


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

    def load(tile: Tile, shape: tuple[int, ...]) -> Labelled:
        image, seen = colours.read(tile, shape)
        with open_raster(mask) as raster:
            values = raster.read(1, window=window_of(tile), out_shape=shape)
            codes = water_codes(values, raster.nodata, mask, set())
        return Labelled(image, np.where(seen & (codes != UNSEEN), codes, np.uint8(IGNORE)))

    return [
        Sample(
            picture / f"{tile[0].start}-{tile[1].start}", folder.name, partial(load, tile, shape)
        )
        for tile, shape in colours.model_tiles(FRAME_SIZE)
    ]
