"""An orthomosaic of any bit depth, read as the 8-bit RGB that a model takes."""

import math
from pathlib import Path

import cv2
import numpy as np
from rasterio import DatasetReader
from rasterio.enums import ColorInterp, Compression, Resampling

from thalweg.arrays import Floats, Image, Mask
from thalweg.errors import ThalwegError
from thalweg.flood.borders import Cover, cover_of
from thalweg.flood.frame import RasterFrame
from thalweg.flood.rasters import Tile, open_raster, shape_within, tiles, window_of

_THUMBNAIL_CELLS = 2048**2
# The model has seen no water from closer than this.
_FINEST_M = 0.1
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Mosaic:
    """What is marked as missing is not seen, and neither is fill that nobody marked."""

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
            pixel_m2 = _pixel_m2(path)
            self.shrink = max(int(_FINEST_M / pixel_m2**0.5 + 1e-3), 1)
            self.shape: tuple[int, int] = raster.shape
            small = shape_within(self.shape, _THUMBNAIL_CELLS)
            values = raster.read(self._bands, out_shape=(3, *small), resampling=Resampling.average)
            declared = _declared_seen(raster, out_shape=small)
            # JPEG leaves ripples of nearly the nodata value, which only their colour shows.
            is_rippled = raster.nodata is not None and raster.compression == Compression.jpeg
            cell_px2 = math.prod(self.shape) / math.prod(small)
            self._cover = cover_of(
                np.dstack(list(values)), declared | is_rippled, cell_px2**0.5, cell_px2 * pixel_m2
            )
            self.thumbnail_seen = declared & (self._cover < Cover.FILL)
            if not self.thumbnail_seen.any():
                raise ThalwegError(f"{path}: every pixel is marked as missing")
            self.fill_share = float((declared & ~self.thumbnail_seen).mean())
            self._gains = np.ones(raster.count + 1, np.float32)
            if values.dtype != np.uint8:
                # Sixteen-bit files often use only ten or twelve. One gain keeps the colours true.
                self._gains[self._bands] = self._gain(values)
                if band := self.infrared_band:
                    self._gains[band] = self._gain(raster.read([band], out_shape=(1, *small)))
        self.thumbnail = self._picture(values, self._bands)

    def model_tiles(self, size: tuple[int, int]) -> list[tuple[Tile, tuple[int, ...]]]:
        """The tiles that show anything, each with the shape to read it at for the model's scale."""
        every = tiles(self.shape, (size[1] * self.shrink, size[0] * self.shrink))
        return [
            (tile, tuple(-((part.start - part.stop) // self.shrink) for part in tile))
            for tile in filter(self._shows_anything, every)
        ]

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
        return self._picture(values, bands), self.seen(tile, shape)

    def seen(
        self, tile: Tile, shape: tuple[int, ...] | None = None, known_water: Mask | None = None
    ) -> Mask:
        """Where there is a picture. Of `known_water`, only a sure border is left out."""
        with open_raster(self.path) as raster:
            seen = _declared_seen(raster, window=window_of(tile), out_shape=shape)
        if self.fill_share:
            cover = self._cover_in(tile, seen.shape)
            is_shown = cover < Cover.FILL
            if known_water is not None:
                is_shown |= known_water & (cover < Cover.BORDER)
            seen &= is_shown
        return seen

    def blank(self, shape: tuple[int, int]) -> Mask:
        """Where it is white, black or of just one colour, and yet taken for picture."""
        whole = (slice(0, self.shape[0]), slice(0, self.shape[1]))
        return self._cover_in(whole, shape) == Cover.BLANK

    def _cover_in(self, tile: Tile, shape: tuple[int, ...]) -> Mask:
        rows, columns = (
            (part.start + (np.arange(count) + 0.5) * (part.stop - part.start) / count)
            * cells
            / side
            for part, count, cells, side in zip(
                tile, shape, self._cover.shape, self.shape, strict=True
            )
        )
        return self._cover[rows.astype(int)].take(columns.astype(int), axis=1)

    def _shows_anything(self, tile: Tile) -> bool:
        """Judged on the thumbnail, with a pixel of it to spare."""
        rows, columns = (
            slice(max(part.start * cells // side - 1, 0), part.stop * cells // side + 2)
            for part, cells, side in zip(tile, self._cover.shape, self.shape, strict=True)
        )
        return bool(self.thumbnail_seen[rows, columns].any())

    def _gain(self, bands: Floats) -> float:
        peak = np.nanpercentile(bands[:, self.thumbnail_seen], 99.8, axis=1).max()
        return 255 / max(float(peak), 1e-6)

    def _picture(self, values: Floats, bands: list[int]) -> Image:
        if values.dtype != np.uint8:
            with np.errstate(over="ignore"):  # of fill, such as -3.4e38
                values = np.clip(np.nan_to_num(values * self._gains[bands, None, None]), 0, 255)
        return cv2.merge(list(values.astype(np.uint8, copy=False)))


def _pixel_m2(path: Path) -> float:
    try:
        return RasterFrame.of(path).pixel_m2
    except ThalwegError:  # a mosaic to label need not be placed
        return _FINEST_M**2


def _declared_seen(raster: DatasetReader, **choice: object) -> Mask:
    # GDAL heeds an alpha band only when it is the fourth of four.
    if ColorInterp.alpha in raster.colorinterp:
        return raster.read(raster.colorinterp.index(ColorInterp.alpha) + 1, **choice) > 0
    return raster.dataset_mask(**choice) > 0
