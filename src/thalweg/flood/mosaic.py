"""An orthomosaic of any bit depth, read as the 8-bit RGB that a model takes."""

from pathlib import Path

import cv2
import numpy as np
from rasterio import DatasetReader
from rasterio.enums import ColorInterp, Resampling

from thalweg.arrays import Image, Mask
from thalweg.errors import ThalwegError
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import Tile, open_raster, tiles, window_of

_THUMBNAIL_PX = 1024
# The model has seen no water from closer than this.
_FINEST_M = 0.1
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Mosaic:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open_raster(path) as raster:
            kinds = list(raster.colorinterp)
            bands = [n for n, kind in enumerate(kinds, start=1) if kind != ColorInterp.alpha]
            if len(bands) < 3:
                raise ThalwegError(
                    f"{path}: has {len(bands)} band; a mosaic needs red, green and blue"
                )
            is_named = all(colour in kinds for colour in _COLOURS)
            self._bands = [kinds.index(c) + 1 for c in _COLOURS] if is_named else bands[:3]
            self.infrared_band = next((band for band in bands if band not in self._bands), None)
            self.shrink = _shrink_for(path)
            self.shape: tuple[int, int] = raster.shape
            self._step = max(-(-max(self.shape) // _THUMBNAIL_PX), 1)
            small = tuple(-(-side // self._step) for side in self.shape)
            self._seen = _seen(raster, out_shape=small)
            if not self._seen.any():
                raise ThalwegError(f"{path}: every pixel is marked as missing")
            self._gains = np.ones(raster.count + 1, np.float32)
            if raster.dtypes[0] != "uint8":
                # Sixteen-bit files often use only ten or twelve. One gain keeps the colours true.
                values = raster.read(out_shape=small)[:, self._seen]
                peaks = np.maximum(np.nanpercentile(values, 99.8, axis=1), 1e-6)
                self._gains[1:] = 255 / peaks
                self._gains[self._bands] = self._gains[self._bands].min()

    def model_tiles(self, size: tuple[int, int]) -> list[tuple[Tile, tuple[int, ...]]]:
        """The tiles that show anything, each with the shape to read it at for the model's scale."""
        every = tiles(self.shape, (size[1] * self.shrink, size[0] * self.shrink))
        return [
            (tile, tuple(-((part.start - part.stop) // self.shrink) for part in tile))
            for tile in filter(self._shows_anything, every)
        ]

    def _shows_anything(self, tile: Tile) -> bool:
        """Judged on a thumbnail, with a pixel of it to spare."""
        rows, columns = (
            slice(max(part.start // self._step - 1, 0), part.stop // self._step + 2)
            for part in tile
        )
        return bool(self._seen[rows, columns].any())

    def read(
        self, tile: Tile, shape: tuple[int, ...] | None = None, false_colour: bool = False
    ) -> tuple[Image, Mask]:
        """The picture, and where there is any. False colour is near infrared, blue and red."""
        red, _, blue = bands = self._bands
        if false_colour and self.infrared_band:
            bands = [self.infrared_band, blue, red]
        with open_raster(self.path) as raster:
            values = raster.read(
                bands,
                window=window_of(tile),
                out_shape=shape and (3, *shape),
                resampling=Resampling.average,
            )
        if values.dtype != np.uint8:
            values = np.clip(np.nan_to_num(values * self._gains[bands, None, None]), 0, 255)
        return cv2.merge(list(values.astype(np.uint8, copy=False))), self.seen(tile, shape)

    def seen(self, tile: Tile, shape: tuple[int, ...] | None = None) -> Mask:
        with open_raster(self.path) as raster:
            return _seen(raster, window=window_of(tile), out_shape=shape)


def _shrink_for(path: Path) -> int:
    try:
        return max(int(_FINEST_M / RasterFrame.of(path).pixel_m2 ** 0.5 + 1e-3), 1)
    except ThalwegError:  # a mosaic to label need not be placed
        return 1


def _seen(raster: DatasetReader, **choice: object) -> Mask:
    # GDAL heeds an alpha band only when it is the fourth of four.
    if ColorInterp.alpha in raster.colorinterp:
        return raster.read(raster.colorinterp.index(ColorInterp.alpha) + 1, **choice) > 0
    return raster.dataset_mask(**choice) > 0
