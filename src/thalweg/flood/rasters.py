"""Opening GeoTIFFs, and going over them a tile at a time."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.windows import Window

from thalweg.arrays import Mask
from thalweg.errors import ThalwegError, require_file

Tile = tuple[slice, slice]  # rows, columns


@contextmanager
def open_raster(path: Path) -> Iterator[rasterio.DatasetReader]:
    require_file(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            # Other formats, such as VRT, can name files on the network.
            raster = rasterio.open(path, driver="GTiff")
        with raster:
            yield raster
    except RasterioIOError:
        raise ThalwegError(f"{path}: not a GeoTIFF, or a damaged one") from None


def tiles(shape: tuple[int, int], size: tuple[int, int]) -> list[Tile]:
    rows, columns = (
        [slice(start, min(start + step, side)) for start in range(0, side, step)]
        for side, step in zip(shape, size, strict=True)
    )
    return list(product(rows, columns))


def window_of(tile: Tile) -> Window:
    return Window.from_slices(*tile)


def read_water(path: Path, tile: Tile) -> tuple[Mask, Mask]:
    """From a mask of 0 for dry and 1 or 255 for water: the water, and where it is known."""
    with open_raster(path) as raster:
        values = raster.read(1, window=window_of(tile))
        # Tools often declare 0 as nodata so that dry land draws as clear.
        known = raster.read_masks(1, window=window_of(tile)).astype(bool) | (values == 0)
    if (strange := known & ~np.isin(values, (0, 1, 255))).any():
        raise ThalwegError(f"{path}: holds {values[strange][0]}; expected 0 for dry, 1 for water")
    return known & (values != 0), known
