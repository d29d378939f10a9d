"""Opening GeoTIFFs, and going over them a tile at a time."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError, WarpOperationError
from rasterio.windows import Window

from thalweg.arrays import Floats, Mask
from thalweg.errors import ThalwegError, require_file
from thalweg.file_names import utf8_alias

Tile = tuple[slice, slice]  # rows, columns
UNSEEN = 255


@contextmanager
def open_raster(path: Path, **options: str) -> Iterator[rasterio.DatasetReader]:
    require_file(path)
    try:
        with utf8_alias(path) as alias:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                # Other formats, such as VRT, can name files on the network.
                raster = rasterio.open(alias, driver="GTiff", **options)
            with raster:
                yield raster
    except (RasterioIOError, WarpOperationError):
        raise ThalwegError(f"{path}: not a GeoTIFF, or a damaged one") from None


def tiles(shape: tuple[int, int], size: tuple[int, int]) -> list[Tile]:
    rows, columns = (
        [slice(start, min(start + step, side)) for start in range(0, side, step)]
        for side, step in zip(shape, size, strict=True)
    )
    return list(product(rows, columns))


def shape_within(shape: tuple[int, int], most_cells: int) -> tuple[int, int]:
    """Shrunk, if need be, in proportion."""
    scale = min(math.sqrt(most_cells / math.prod(shape)), 1)
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def window_of(tile: Tile) -> Window:
    return Window.from_slices(*tile)


def water_codes(values: Floats, nodata: float | None, path: Path, used: set[int]) -> Mask:
    """From part of a mask of 0 for dry and 1 or 255 for water. `used` gathers which of those."""
    # Tools often declare 0 as nodata so that dry land draws as clear.
    is_known = np.isfinite(values) & ((values != nodata) | (values == 0))
    if (strange := is_known & (values != 0) & (values != 1) & (values != 255)).any():
        raise ThalwegError(f"{path}: holds {values[strange][0]:g}; expected 0 for dry, 1 for water")
    used.update(value for value in (1, 255) if (is_known & (values == value)).any())
    if len(used) > 1:
        raise ThalwegError(f"{path}: holds both 1 and 255; if 255 is nodata, declare it so")
    return np.where(is_known, values != 0, np.uint8(UNSEEN))
